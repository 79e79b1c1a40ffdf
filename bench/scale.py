"""How CPU time and peak memory grow with ten times the input, through each door."""

import contextlib
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from commands import CONFIG, add_skills, run_timed
from conversations import Talk, compact, lines_of
from doors import SETUPS, command_line, cpu_seconds, serving, start_provider
from gateway import Case, converse
from library import library
from memory_search import write_notes
from workspace_context import mcp_client

ROUNDS = 5
WHEN = "2026-12-31T12:00:00Z"

# CPU milliseconds, and peak megabytes.
Cost = tuple[float, float]


def peak(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1000


def rules(lines: list[str], size: int) -> str:
    talk, sections, written = Talk(lines, "rules"), list[str](), 0
    while written < size:
        sections.append(f"## Part {len(sections)}\n{talk.words(8)}\n\n")
        written += len(sections[-1].encode())
    return "".join(sections)


def export(talk: Talk, length: int) -> bytes:
    """A stored session of `length` messages, as `sessions export` writes it."""
    records: list[object] = [
        {"dunnage": {"format": 1}},
        {"conversation": {"id": "1", "session": "main", "number": 1, "time": WHEN}},
    ]
    for start in range(0, length, 2):
        said = [{"role": it, "parts": [{"text": talk.words(3)}]} for it in ("user", "assistant")]
        turn = {"conversation": "1", "start": start, "time": WHEN, "alias": "small"}
        records.append({"turn": {**turn, "messages": said}})
    return b"\n".join(map(compact, [*records, {"end": {}}]))


class Bench:
    """Each method measures one door, and gives a cost for each round."""

    def __init__(self, dunnage: Path, data: Path) -> None:
        self.dunnage, self.port = dunnage.resolve(), start_provider()
        self.english = lines_of(data / "locomo")
        self.chinese = lines_of(data / "workspaces/chinese-team")

    @contextlib.contextmanager
    def home(self, fill: Callable[[Path], object]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            workspace = Path(folder, ".openclaw/workspace")
            workspace.mkdir(parents=True)
            provider = f"  providers: {{local: {{baseUrl: 'http://127.0.0.1:{self.port}/v1'}}}}\n"
            (workspace.parent / "config.yaml").write_text(CONFIG + provider)
            fill(workspace)
            time.sleep(2.5)  # A file is read again until it has been still for two seconds.
            yield Path(folder)

    def store(self, workspace: Path, length: int) -> None:
        command, env = [str(self.dunnage), "sessions", "import", "-"], str(workspace.parent)
        session = export(Talk(self.english, "session"), length)
        subprocess.check_output(command, input=session, env={"OPENCLAW_STATE_DIR": env})

    def command(
        self, words: str, expecting: str, fill: Callable[[Path], object], is_cold: bool = False
    ) -> Iterator[Cost]:
        with self.home(fill) as home:
            timed = ["time", "-f", "%M", "-o", str(home / "peak"), str(self.dunnage)]
            for _ in range(ROUNDS):
                if is_cold:
                    shutil.rmtree(home / ".openclaw/dunnage", ignore_errors=True)
                seconds = run_timed(timed + words.split(), home, expecting)
                yield 1000 * seconds, int((home / "peak").read_text()) / 1000

    def mcp(self, tool: str, expecting: str, fill: Callable[[Path], object]) -> Iterator[Cost]:
        arguments = {"query": "adoption agency", "message": "Hello"}
        with self.home(fill) as home, mcp_client(self.dunnage, home / ".openclaw") as client:
            for _ in range(ROUNDS):
                before = cpu_seconds(client.pid)
                client.milliseconds(tool, arguments, expecting)
                yield 1000 * (cpu_seconds(client.pid) - before), peak(client.pid)

    def gateway(
        self, is_first: bool, path: str = "chat/completions", **size: int
    ) -> Iterator[Cost]:
        case = Case("", lambda talk: talk.plain(**size), path=path)
        with serving(self.dunnage, self.port, {"Cut": SETUPS["Cut"]}) as (door,):
            for number in range(ROUNDS):
                first, later, _ = converse(door, case, Talk(self.english, str(number)))
                yield first if is_first else later, peak(door.process.pid)

    def library(self, is_first: bool, **size: int) -> Iterator[Cost]:
        with library(self.dunnage) as ours:
            for number in range(ROUNDS):
                first, later = ours.converse(Talk(self.english, str(number)).plain(**size))
                yield first if is_first else later, peak(ours.pid)


def features(bench: Bench) -> list[tuple[str, int, Callable[[int], Iterator[Cost]]]]:
    """What is measured, its smaller size, and how."""

    def skills(count: int) -> Callable[[Path], object]:
        return lambda workspace: add_skills(workspace / "skills", count)

    def file(lines: list[str], size: int) -> Callable[[Path], object]:
        return lambda workspace: (workspace / "AGENTS.md").write_text(rules(lines, size))

    def notes(count: int) -> Callable[[Path], object]:
        return lambda workspace: write_notes(workspace / "memory", bench.english, count)

    def session(length: int) -> Callable[[Path], object]:
        return lambda workspace: bench.store(workspace, length)

    def debug(fill: Callable[[Path], object]) -> Iterator[Cost]:
        return bench.command("debug context --message Hello", "Request:", fill)

    def search(count: int, is_cold: bool) -> Iterator[Cost]:
        return bench.command("memory search adoption", "memory/", notes(count), is_cold)

    ask = "model --session main --prompt Hello"
    return [
        (
            "`config validate`, skills",
            100,
            lambda n: bench.command("config validate", "", skills(n)),
        ),
        ("`debug context`, skills", 100, lambda n: debug(skills(n))),
        (
            "`debug context`, bytes of English rules",
            100_000,
            lambda n: debug(file(bench.english, n)),
        ),
        (
            "`debug context`, bytes of Chinese rules",
            100_000,
            lambda n: debug(file(bench.chinese, n)),
        ),
        ("`model`, stored messages", 1_000, lambda n: bench.command(ask, "tide", session(n))),
        ("`memory search`, notes, first", 1_500, lambda n: search(n, is_cold=True)),
        ("`memory search`, notes, warm", 1_500, lambda n: search(n, is_cold=False)),
        (
            "MCP `memory_search`, notes",
            1_500,
            lambda n: bench.mcp("memory_search", "memory/", notes(n)),
        ),
        (
            "MCP `explain_context`, skills",
            100,
            lambda n: bench.mcp("explain_context", "berth", skills(n)),
        ),
        ("Gateway, messages, first", 1_000, lambda n: bench.gateway(True, length=n)),
        ("Gateway, messages, later", 1_000, lambda n: bench.gateway(False, length=n)),
        ("The same, translated", 1_000, lambda n: bench.gateway(False, "messages", length=n)),
        ("Gateway, tools, first", 50, lambda n: bench.gateway(True, tools=n)),
        ("Gateway, tools, later", 50, lambda n: bench.gateway(False, tools=n)),
        ("Library, messages, first", 1_000, lambda n: bench.library(True, length=n)),
        ("Library, messages, later", 1_000, lambda n: bench.library(False, length=n)),
    ]


def main() -> None:
    args = command_line(__doc__).parse_args()
    print("| | From | CPU ms | Times | Peak MB | Times |\n|---|---|---|---|---|---|")
    for label, size, measure in features(Bench(args.dunnage, args.data)):
        (cpu, memory), (more_cpu, more_memory) = (
            map(statistics.median, zip(*measure(n), strict=True)) for n in (size, 10 * size)
        )
        print(
            f"| {label} | {size:,} | {cpu:.1f} to {more_cpu:.1f} | {more_cpu / cpu:.1f} "
            f"| {memory:.0f} to {more_memory:.0f} | {more_memory / memory:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
