"""CPU time of `dunnage memory search`, beside OpenClaw's, on 1,500 notes.

The notes are the conversations of LoCoMo, cut at random places and dealt out to daily files.
"""

import argparse
import datetime
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from commands import QUIET_OPENCLAW, run_timed

FILES = 1_500
FILE_BYTES = 5_300
QUERIES = ["When did Melanie paint a sunrise?", "What does John cook?", "adoption agency"]
NO_EMBEDDINGS = {"memory": {"search": {"provider": "none"}}}


def write_notes(folder: Path, lines: list[str], files: int) -> int:
    """Returns how many bytes were written."""
    folder.mkdir(parents=True)
    chance = random.Random(1)
    written = 0
    for number in range(files):
        day = datetime.date(2026, 12, 31) - datetime.timedelta(days=number)
        text, line = f"# {day}\n\n", chance.randrange(len(lines))
        while len(text) < FILE_BYTES:
            text += lines[line % len(lines)] + "\n"
            line += 1
        written += (folder / f"{day}.md").write_bytes(text.encode())
    return written


def cpu_seconds(program: str, query: str, home: Path) -> float:
    return run_timed([program, "memory", "search", query], home, expecting="memory/")


def measure(program: str, home: Path, rounds: int) -> float:
    """Prints the first search, a warm one and one after an edit. Returns the warm one."""
    first = cpu_seconds(program, QUERIES[0], home)
    warm = statistics.median(cpu_seconds(program, query, home) for query in QUERIES * rounds)
    with (home / ".openclaw/workspace/memory/2026-12-31.md").open("a") as note:
        note.write("The locker code is 4471.\n")
    edited = cpu_seconds(program, QUERIES[0], home)
    times = f"first {first:.3f} s, warm {warm:.3f} s, after an edit {edited:.3f} s"
    print(f"  {Path(program).name}: {times}")
    return warm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", help="a release build")
    parser.add_argument("locomo", type=Path, help="a folder of conversations, one turn a line")
    parser.add_argument("--openclaw", help="the peer")
    args = parser.parse_args()
    texts = (file.read_text() for file in sorted(args.locomo.rglob("*.md")))
    lines = [line for text in texts for line in text.splitlines() if ": " in line]

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        size = write_notes(home / ".openclaw/workspace/memory", lines, FILES)
        (home / ".openclaw/openclaw.json").write_text(json.dumps(QUIET_OPENCLAW | NO_EMBEDDINGS))
        time.sleep(3)  # A file is read again until it has been still for two seconds.
        print(f"{FILES} files, {size / 1e6:.0f} MB")
        ours = measure(args.dunnage, home, rounds=5)
        if args.openclaw:
            ratio = measure(args.openclaw, home, rounds=1) / ours
            print(f"  warm, OpenClaw takes {ratio:.0f} times the CPU")


if __name__ == "__main__":
    main()
