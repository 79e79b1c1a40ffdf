"""Time of a `workspace_context` call on a 1 MB file: first, unchanged, and after an edit.

The calls go to one `dunnage mcp` process, over its standard input and output.
"""

import argparse
import contextlib
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

FILE_BYTES = 1_000_000
CALLS = 200
EDITS = 5
WORDS = ["refund", "deploy", "review", "budget", "ticket", "backup", "owner", "limit", "never"]
CONFIG = "plugins: {entries: {progressive-context: {config: {globalFiles: {big: BIG.md}}}}}"


def write_rules(file: Path) -> int:
    """Returns how many sections were written."""
    chance = random.Random(1)
    sections: list[str] = []
    size = 0
    while size < FILE_BYTES:
        lines = ("- " + " ".join(chance.choices(WORDS, k=12)) + ".\n" for _ in range(12))
        sections.append(f"## Rule {len(sections)}\n{''.join(lines)}\n")
        size += len(sections[-1])
    file.write_text("".join(sections))
    return len(sections)


class Client:
    def __init__(self, server: subprocess.Popen[str]) -> None:
        assert server.stdin and server.stdout
        self.pid, self.requests, self.replies = server.pid, server.stdin, server.stdout
        name = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": name}
        self.send(id=0, method="initialize", params=hello)
        self.replies.readline()
        self.send(method="notifications/initialized")

    def send(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.requests, flush=True)

    def milliseconds(self, tool: str, arguments: dict[str, str], expecting: str) -> float:
        started = time.perf_counter()
        self.send(id=1, method="tools/call", params={"name": tool, "arguments": arguments})
        reply = self.replies.readline()
        elapsed = time.perf_counter() - started
        if expecting not in reply:
            raise SystemExit(f"{tool} did not give {expecting!r}: {reply}")
        return elapsed * 1000

    def read(self, file: str, section: str) -> float:
        arguments = {"id": file, "section": section}
        return self.milliseconds("workspace_context", arguments, f"## {section}")


@contextlib.contextmanager
def mcp_client(dunnage: Path, home: Path) -> Iterator[Client]:
    command, pipe = [str(dunnage), "mcp", "--session", "main"], subprocess.PIPE
    env = {"OPENCLAW_STATE_DIR": str(home)}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, text=True) as server:
        yield Client(server)


def bytes_read(pid: int) -> int:
    """All that a process has read, from files and pipes, as Linux counts it."""
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", type=Path, help="a release build")
    program = parser.parse_args().dunnage

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "config.yaml").write_text(CONFIG)
        (home / "USER.md").write_text("## Likes\nTea.\n")
        sections = write_rules(home / "BIG.md")
        time.sleep(3)  # A file is read again until it has been still for two seconds.
        with mcp_client(program, home) as client:
            client.read("USER.md", "Likes")  # Loads the tokenizer.
            first = client.read("big", "Rule 7")
            before = bytes_read(client.pid)
            wanted = random.Random(2).sample(range(sections), CALLS)
            warm = statistics.median(client.read("big", f"Rule {n}") for n in wanted)
            read = (bytes_read(client.pid) - before) // CALLS
            edited = []
            for edit in range(EDITS):
                with (home / "BIG.md").open("a") as file:
                    file.write(f"## Edit {edit}\nNew.\n")
                edited.append(client.read("big", f"Edit {edit}"))
    print(f"{sections} sections: first {first:.1f} ms")
    print(f"unchanged {warm:.2f} ms, with {read} bytes read a call")
    print(f"after an edit {statistics.median(edited):.1f} ms")


if __name__ == "__main__":
    main()
