"""What a request costs `dunnage serve`, beside TensorZero and nginx.

One client holds conversations that grow by a turn with each request, and the doors take turns.
"""

import concurrent.futures
import http.client
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from conversations import TURNS, Body, Talk, compact, in_dialect, lines_of, recombined
from doors import REPLY_CHUNKS, Door, Provider, command_line, doors, heading, row, start_provider

CHAT = "chat/completions"


@dataclass
class Case:
    label: str
    requests: Callable[[Talk], Iterator[Body]] = lambda talk: talk.plain(size=70_000)
    stream: bool = False
    pause: float = 0.0
    is_chinese: bool = False
    # The peers have no other door than chat completions, so they are always sent that.
    path: str = CHAT
    shows_first: bool = False

    def lines(self, data: Path) -> list[str]:
        if self.is_chinese:
            return recombined(lines_of(data / "workspaces/chinese-team"))
        return lines_of(data / "locomo")


def cases(data: Path) -> list[Case]:
    recorded = data / "openclaw-requests"
    return [
        Case("70 KB", shows_first=True),
        Case("500 KB", lambda talk: talk.plain(size=500_000), shows_first=True),
        Case("70 KB, streamed at once", stream=True),
        Case("500 KB, streamed at once", lambda talk: talk.plain(size=500_000), stream=True),
        Case("70 KB, streamed a chunk a millisecond", stream=True, pause=0.001),
        Case("70 KB of Chinese", is_chinese=True, shows_first=True),
        Case(
            "OpenClaw, 12 tools, 66 KB", lambda talk: talk.openclaw(recorded / "tool-result.json")
        ),
        Case("OpenClaw, 54 tools, 187 KB", lambda talk: talk.openclaw(recorded / "54-tools.json")),
        Case("70 KB and 12 tools", lambda talk: talk.plain(size=70_000, tools=12)),
        Case("70 KB and 500 tools", lambda talk: talk.plain(size=70_000, tools=500)),
        Case("10 messages", lambda talk: talk.plain(length=10)),
        Case("10,000 messages, 6 MB", lambda talk: talk.plain(length=10_000)),
        Case("70 KB from an Anthropic client", path="messages"),
        Case("the same, streamed at once", path="messages", stream=True),
        Case("70 KB from a Responses client", path="responses"),
        Case("the same, streamed at once", path="responses", stream=True),
    ]


def converse(door: Door, case: Case, talk: Talk) -> tuple[float, float, float]:
    """Milliseconds: CPU for the first request and for each later one, and to the first token."""
    connection = http.client.HTTPConnection("127.0.0.1", door.port)
    path = CHAT if door.name in ("nginx", "TensorZero", "direct") else case.path
    clock, waits = [door.cpu_seconds()], []
    for request in case.requests(talk):
        body = compact({"model": door.model, **in_dialect(path, request), "stream": case.stream})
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


def compare(up: list[Door], provider_port: int, case: Case, data: Path, rounds: int) -> None:
    """Prints the rows of a case."""
    up = [*up, Door("direct", up[0].process, provider_port, "/v1", "m")]
    lines, Provider.pause = case.lines(data), case.pause
    # The first round loads what the doors need, and is not counted.
    measured = [
        [converse(door, case, Talk(lines, f"{case.label} {case.path} {n}")) for door in up]
        for n in range(rounds + 1)
    ][1:]
    first, later, wait = (
        [statistics.median(it[n] for it in door) for door in zip(*measured, strict=True)]
        for n in range(3)
    )
    row(case.label, later[:-1])
    if case.shows_first:
        row("the same, never seen before", first[:-1])
    if case.pause:
        row("the same: delay added to the first token", [it - wait[-1] for it in wait[:-1]])


def wait_beside_large(door: Door, lines: list[str], size: int) -> tuple[float, float]:
    """The seconds that a large request takes, and the slowest small one meanwhile."""

    def post(body: bytes) -> float:
        connection = http.client.HTTPConnection("127.0.0.1", door.port)
        began = time.perf_counter()
        connection.request("POST", f"{door.path}/{CHAT}", body)
        if (status := connection.getresponse().status) != 200:
            raise SystemExit(f"{door.name} answered {status}")
        return time.perf_counter() - began

    large, small = (
        compact({"model": door.model, "messages": Talk(lines, str(size)).opening(each)})
        for each in (size, 0)
    )
    with concurrent.futures.ThreadPoolExecutor() as pool:
        slow, waits = pool.submit(post, large), []
        while not slow.done():
            waits.append(post(small))
            time.sleep(0.001)
        return slow.result(), max(waits)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="conversations for each figure")
    args = parser.parse_args()
    port = start_provider()
    with doors(args.dunnage, port) as up:
        heading(up)
        for case in cases(args.data):
            compare(up, port, case, args.data, args.rounds)
        lines = lines_of(args.data / "locomo")
        # Up to 256 KiB, a request does not step aside.
        for size in (250_000, 10_000_000):
            large, small = (1000 * it for it in wait_beside_large(up[-1], lines, size))
            print(f"Beside {size:,} bytes, which took {large:.0f} ms: {small:.0f} ms at most")


if __name__ == "__main__":
    main()
