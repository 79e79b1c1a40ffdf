"""What a request costs `dunnage serve`, beside TensorZero and nginx.

One client holds conversations that grow by a turn with each request, and the doors take turns.
"""

import argparse
import concurrent.futures
import http.client
import json
import random
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from doors import REPLY_CHUNKS, Door, Provider, doors, heading, lines_of, row, start_provider

TURNS = 20
CHAT = "chat/completions"

Messages = list[dict[str, str]]


@dataclass
class Case:
    label: str
    size: int = 70_000
    stream: bool = False
    pause: float = 0.0
    tools: int = 0
    texts: str = "locomo"
    # The peers have no other door than chat completions, so they are always sent that.
    path: str = CHAT


CASES = [
    Case("70 KB"),
    Case("500 KB", size=500_000),
    Case("70 KB, streamed at once", stream=True),
    Case("500 KB, streamed at once", size=500_000, stream=True),
    Case("70 KB, streamed a chunk a millisecond", stream=True, pause=0.001),
    Case("70 KB of Chinese", texts="workspaces/chinese-team"),
    Case("70 KB and 12 tools", tools=12),
    Case("70 KB and 50 tools", tools=50),
    Case("70 KB and 500 tools", tools=500),
    Case("70 KB from an Anthropic client", path="messages"),
    Case("the same, streamed at once", path="messages", stream=True),
    Case("70 KB from a Responses client", path="responses"),
    Case("the same, streamed at once", path="responses", stream=True),
]


def conversation(lines: list[str], size: int, seed: str) -> list[Messages]:
    """The histories of successive requests. The first has about `size` bytes."""
    chance = random.Random(seed)
    messages = [{"role": "system", "content": "\n".join(chance.choices(lines, k=40))}]

    def say(role: str, length: int) -> int:
        messages.append({"role": role, "content": "\n".join(chance.choices(lines, k=length))})
        return len(compact(messages[-1]))

    written = len(compact(messages)) + say("user", 2)
    while written < size:
        written += say("assistant", 6) + say("user", 2)
    histories = [messages.copy()]
    for _ in range(TURNS):
        say("assistant", 1)
        say("user", 1)
        histories.append(messages.copy())
    return histories


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def tool(number: int, about: str) -> dict[str, object]:
    schema = {"type": "object", "properties": {"text": {"type": "string", "description": about}}}
    function = {"name": f"tool_{number}", "description": about, "parameters": schema}
    return {"type": "function", "function": function}


def converse(door: Door, case: Case, lines: list[str], seed: str) -> tuple[float, float, float]:
    """Milliseconds: CPU for the first request and for each later one, and to the first token."""
    connection = http.client.HTTPConnection("127.0.0.1", door.port)
    path = CHAT if door.name in ("nginx", "TensorZero", "direct") else case.path
    tools = {"tools": [tool(n, lines[n]) for n in range(case.tools)]} if case.tools else {}
    clock, waits = [door.cpu_seconds()], []
    for messages in conversation(lines, case.size, seed):
        dialects: dict[str, dict[str, object]] = {
            CHAT: {"messages": messages},
            "responses": {"input": messages},
            "messages": {"system": messages[0]["content"], "messages": messages[1:]},
        }
        body = compact({"model": door.model, **dialects[path], **tools, "stream": case.stream})
        began = time.perf_counter()
        connection.request(
            "POST", f"{door.path}/{path}", body, {"content-type": "application/json"}
        )
        response, answer = connection.getresponse(), b""
        while b"tide" not in answer and (more := response.read1()):
            answer += more
        waits.append(time.perf_counter() - began)
        answer += response.read()
        if response.status != 200 or answer.count(b"tide ") < REPLY_CHUNKS:
            raise SystemExit(f"{door.name} answered {response.status}: {answer[:300]!r}")
        clock.append(door.cpu_seconds())
    first, later = clock[1] - clock[0], (clock[-1] - clock[1]) / TURNS
    return 1000 * first, 1000 * later, 1000 * statistics.median(waits)


def wait_beside_large(door: Door, lines: list[str]) -> tuple[float, float]:
    """The seconds that a request of 10 MB takes, and the slowest small one meanwhile."""

    def post(body: bytes) -> float:
        connection = http.client.HTTPConnection("127.0.0.1", door.port)
        began = time.perf_counter()
        connection.request("POST", f"{door.path}/{CHAT}", body)
        if (status := connection.getresponse().status) != 200:
            raise SystemExit(f"{door.name} answered {status}")
        return time.perf_counter() - began

    large, small = (
        compact({"model": door.model, "messages": conversation(lines, size, "")[0]})
        for size in (10_000_000, 0)
    )
    with concurrent.futures.ThreadPoolExecutor() as pool:
        slow, waits = pool.submit(post, large), []
        while not slow.done():
            waits.append(post(small))
            time.sleep(0.005)
        return slow.result(), max(waits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", type=Path, help="a release build")
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--rounds", type=int, default=7, help="conversations for each figure")
    args = parser.parse_args()
    port = start_provider()
    with doors(args.dunnage, port) as up:
        direct = Door("direct", up[0].process, port, "/v1", "m")
        heading(up)
        for number, case in enumerate(CASES):
            lines, Provider.pause = lines_of(args.data / case.texts), case.pause
            # The first round of all loads what the doors need, and is not counted.
            rounds = [
                [converse(door, case, lines, f"{number} {n}") for door in [*up, direct]]
                for n in range(args.rounds + (number == 0))
            ][-args.rounds :]
            first, later, wait = (
                [statistics.median(it[n] for it in door) for door in zip(*rounds, strict=True)]
                for n in range(3)
            )
            row(case.label, later[:-1])
            if number < 2:
                row(f"{case.label}, never seen before", first[:-1])
            if case.pause:
                row("the same: delay added to the first token", [it - wait[-1] for it in wait[:-1]])
        row("Memory after all this, MB", [door.megabytes() for door in up], digits=0)
        large, small = wait_beside_large(up[-1], lines)
        print(f"Beside 10 MB, which took {large:.2f} s, a small request took {small:.3f} s at most")


if __name__ == "__main__":
    main()
