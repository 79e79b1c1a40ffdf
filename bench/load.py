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
# The doors take turns at these, so that a busy spell of the machine falls on all of them.
PARTS = 20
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


def measure(door: Door, lines: list[str], count: int) -> Iterator[tuple[float, float, float]]:
    """For each part of the requests: its seconds, its CPU seconds, and the megabytes after it."""
    waiting = requests(door, lines, count)
    for _ in range(PARTS):
        part = [next(waiting) for _ in range(count // PARTS)]
        began, before = time.perf_counter(), door.cpu_seconds()
        asyncio.run(asyncio.wait_for(send(door, iter(part)), timeout=300))
        yield time.perf_counter() - began, door.cpu_seconds() - before, door.megabytes()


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
        parts = list(zip(*(measure(door, lines, args.requests) for door in up), strict=True))
        seconds, cpu = (
            [sum(part[door][n] for part in parts) for door in range(len(up))] for n in range(2)
        )
        heading(up)
        row("Requests a second", [args.requests / it for it in seconds], digits=0)
        row("CPU ms a request", [1000 * it / args.requests for it in cpu], digits=3)
        for done in range(PARTS // 4, PARTS + 1, PARTS // 4):
            megabytes = [after for _, _, after in parts[done - 1]]
            row(f"MB after {args.requests * done // PARTS:,}", megabytes, digits=0)


if __name__ == "__main__":
    main()
