"""CPU time of the inspection commands, beside OpenClaw's `config validate` and one cold turn.

Both read the same workspace. OpenClaw's model is a stand-in on loopback.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from doors import start_provider

QUIET_OPENCLAW: dict[str, object] = {
    "update": {"checkOnStart": False},
    "telemetry": {"enabled": False},
    "discovery": {"mdns": {"mode": "off"}},
    "models": {"catalogRefresh": {"enabled": False}},
}
CONFIG = """
models:
  aliases:
    small: {provider: local, model: small, tokenizer: o200k_base, contextWindow: 8192}
"""
OURS = {
    "config validate": "Profile breakdown",
    "debug context --model small --message Hello": "Request:",
    "analyze-prompt-size --model small": "Effective working memory",
}
ROUNDS = 7


def run_timed(command: list[str], home: Path, expecting: str) -> float:
    """The CPU seconds of a command, which must print `expecting`."""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OPENCLAW_DISABLE_BONJOUR": "1",
        "OPENCLAW_NO_AUTO_UPDATE": "1",
        "DO_NOT_TRACK": "1",
    }
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if run.returncode != 0 or expecting not in run.stdout:
        raise SystemExit(f"{command} did not print {expecting!r}:\n{run.stdout}{run.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_home(state: Path, workspace: Path, port: int) -> None:
    shutil.copytree(workspace, state / "workspace", copy_function=shutil.copyfile)
    model = {"id": "small", "name": "small", "contextWindow": 200_000, "maxTokens": 1024}
    url = f"http://127.0.0.1:{port}/v1"
    local = {"baseUrl": url, "apiKey": "x", "api": "openai-completions", "models": [model]}
    models = {"catalogRefresh": {"enabled": False}, "providers": {"local": local}}
    (state / "openclaw.json").write_text(json.dumps(QUIET_OPENCLAW | {"models": models}))
    (state / "config.yaml").write_text(CONFIG)


def add_skills(folder: Path, count: int) -> None:
    for number in range(count):
        skill = folder / f"berth-{number}/SKILL.md"
        skill.parent.mkdir(parents=True, exist_ok=True)
        about = f"Plans the loading of ships at berth {number}. Use when cargo is to go there."
        skill.write_text(f"---\nname: berth-{number}\ndescription: {about}\n---\n\n{about}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", help="a release build")
    parser.add_argument("openclaw")
    parser.add_argument("workspace", type=Path)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        write_home(home / ".openclaw", args.workspace, start_provider())
        time.sleep(3)  # A file is read again until it has been still for two seconds.
        validate = [args.openclaw, "config", "validate"]
        theirs = run_timed(validate, home, "valid")
        hello = "agent --local --agent main --model local/small --message Hello"
        turn = run_timed([args.openclaw, *hello.split()], home, "tide")
        print(f"OpenClaw: config validate {theirs:.2f} s, a cold turn {turn:.1f} s")
        for skills in (10, 100, 1_000):
            add_skills(home / ".openclaw/workspace/skills", skills)
            time.sleep(3)
            for words, expecting in OURS.items():
                command = [args.dunnage, *words.split()]
                ours = statistics.median(run_timed(command, home, expecting) for _ in range(ROUNDS))
                print(
                    f"{skills} skills, {words}: {ours * 1000:.1f} ms, 1/{turn / ours:.0f} of that"
                )


if __name__ == "__main__":
    main()
