"""What a request that must be cut costs the library and the gateway, beside one tokenizer pass."""

import contextlib
import json
import statistics
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from conversations import Body, Talk, compact
from doors import command_line, doors, start_provider
from gateway import cases, converse

ROUNDS = 9


class Library:
    """The example `time_library`, which is built beside the release build."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdin and child.stdout
        self.pid, self.requests, self.replies = child.pid, child.stdin, child.stdout

    def milliseconds(self, request: Body | str, step: str) -> float:
        self.requests.write(compact(request) + b"\n")
        self.requests.flush()
        return float(json.loads(self.replies.readline())[step])

    def converse(self, requests: Iterable[Body], step: str = "all") -> tuple[float, float]:
        """Milliseconds for the first request, and for each later one."""
        first, *later = (self.milliseconds({"model": "m", **it}, step) for it in requests)
        return first, statistics.mean(later)


@contextlib.contextmanager
def library(dunnage: Path) -> Iterator[Library]:
    program, pipe = dunnage.parent / "examples/time_library", subprocess.PIPE
    with subprocess.Popen([program], stdin=pipe, stdout=pipe) as child:
        yield Library(child)


def main() -> None:
    args = command_line(__doc__).parse_args()
    print("| | Tokenizer | Library | Gateway, counted | Gateway, cut | Library, later turns |")
    print("|---|---|---|---|---|---|")
    with doors(args.dunnage, start_provider()) as (*_, counted, cut), library(args.dunnage) as ours:
        for case in filter(lambda case: case.shows_first, cases(args.data)):
            lines, rounds = case.lines(args.data), []
            # The first round loads the tokenizer. Each door gets a conversation of its own.
            for number in range(ROUNDS + 1):
                talks = [Talk(lines, f"{case.label} {number} {door}") for door in range(4)]
                messages = next(case.requests(talks[0]))["messages"]
                one_pass = ours.milliseconds("\n".join(it["content"] for it in messages), "pass")
                first, later = ours.converse(case.requests(talks[1]))
                served = converse(counted, case, talks[2])[0], converse(cut, case, talks[3])[0]
                rounds.append((one_pass, first, *served, later))
            one_pass, *firsts, later = map(statistics.median, zip(*rounds[1:], strict=True))
            shares = " | ".join(f"{first:.2f} ({first / one_pass:.1f})" for first in firsts)
            print(f"| {case.label} | {one_pass:.2f} | {shares} | {later:.2f} |", flush=True)


if __name__ == "__main__":
    main()
