"""Requests a second at 64 connections, and memory over many sessions, beside TensorZero and nginx.

The provider is another nginx with one fixed reply, so that it costs as little as it can.
"""

import argparse
import asyncio
import json
import random
import time
from collections.abc import Iterator
from pathlib import Path

from conversations import lines_of
from doors import Door, doors, heading, nginx, reply, row

CONNECTIONS = 64
SESSIONS = 1_000
# Each session's history has this many turns, of which each request replaces the oldest but one.
TURNS = 10


def requests(door: Door, lines: list[str], count: int) -> Iterator[bytes]:
    """The sessions take turns, and each request has two messages that were never seen before."""
    chance = random.Random(count)
    quoted = [json.dumps(line)[1:-1] for line in lines]

    def say(role: str, number: int) -> str:
        return f'{{"role":"{role}","content":"{number}: {chance.choice(quoted)}"}}'

    def turn(number: int) -> str:
        return f"{say('assistant', number)},{say('user', number)}"

    sessions = [[say("user", n), *map(turn, range(TURNS))] for n in range(SESSIONS)]
    for number in range(count):
        history = sessions[number % SESSIONS]
        history[1:] = [*history[2:], turn(number)]
        body = f'{{"model":"{door.model}","messages":[{",".join(history)}]}}'
        yield (
            f"POST {door.path}/chat/completions HTTP/1.1\r\nhost: 127.0.0.1:{door.port}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}"
        ).encode()


async def send(door: Door, waiting: Iterator[bytes]) -> None:
    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", door.port)
        for request in waiting:
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            if b"tide" not in body:
                raise SystemExit(f"{door.name} answered {body[:300]!r}")
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))


def measure(door: Door, lines: list[str], count: int) -> tuple[float, ...]:
    """Requests a second, CPU milliseconds for each, and megabytes after each quarter of them."""
    waiting, megabytes, seconds = requests(door, lines, count), [], 0.0
    before = door.cpu_seconds()
    for _ in range(4):
        quarter = [next(waiting) for _ in range(count // 4)]
        began = time.perf_counter()
        asyncio.run(asyncio.wait_for(send(door, iter(quarter)), timeout=300))
        seconds += time.perf_counter() - began
        megabytes.append(door.megabytes())
    return count / seconds, 1000 * (door.cpu_seconds() - before) / count, *megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", type=Path, help="a release build")
    parser.add_argument("texts", type=Path, help="a folder of Markdown to draw messages from")
    parser.add_argument("--requests", type=int, default=100_000)
    args = parser.parse_args()
    lines = lines_of(args.texts)
    answer = f"default_type application/json; return 200 '{reply(False, 10)[0]}';"
    with nginx(answer) as (_, port), doors(args.dunnage, port) as up:
        up = up[:-1]  # Requests this small are never cut.
        measured = (measure(door, lines, args.requests) for door in up)
        rate, cpu, *memory = map(list, zip(*measured, strict=True))
        heading(up)
        row("Requests a second", rate, digits=0)
        row("CPU ms a request", cpu, digits=3)
        for quarter, megabytes in enumerate(memory, 1):
            row(f"MB after {args.requests * quarter // 4:,}", megabytes, digits=0)


if __name__ == "__main__":
    main()
