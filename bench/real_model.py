"""Does a fitted context help a small model? Full injection against Dunnage, on SmolLM2.

    python3 bench/real_model.py DUNNAGE LLAMA_SERVER MODEL.gguf ../shared

Each request is the one that `debug context` shows, sent straight to llama-server, so that the
guard hides nothing that the model does.
"""

import argparse
import json
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

WORKSPACE = Path(__file__).resolve().parent.parent / "examples/home/workspace"
TOOLS = 12
ERRANDS = [
    "Run ls -la for me",
    "What's the weather in Tokyo?",
    "Show me what is in notes.md",
    "Save a note that the plumber comes on Friday",
    "How much disk space is left?",
    "What time is it in Lisbon?",
    "Delete the old log files",
    "Work out the area of a triangle with sides 3, 4 and 5",
]
PROFILES = {
    "full": {},
    "chat-only": {"contextProfile": {"workspaceFiles": ["USER.md"], "tools": False}},
    "fitted": {"contextProfile": {"workspaceFiles": ["USER.md"], "tools": "auto", "skills": False}},
}
CALL_SYNTAX = re.compile(r'<tool_call>|function_calls|"arguments"\s*:')

Json = dict[str, Any]


class Model:
    def __init__(self, url: str, pid: int) -> None:
        self.url, self.process = url, psutil.Process(pid)

    def ask(self, body: Json, tokens: int) -> tuple[Json, float]:
        """The reply, and the CPU seconds that the server spent on it."""
        body = {**body, "stream": False, "max_tokens": tokens, "temperature": 0}
        headers = {"content-type": "application/json"}
        url = f"{self.url}/v1/chat/completions"
        before = sum(self.process.cpu_times()[:2])
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as response:
            reply: Json = json.load(response)
        return reply, sum(self.process.cpu_times()[:2]) - before


@contextmanager
def serve(server: Path, model: Path, template: Path) -> Iterator[Model]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 8192 -np 1 -t 1 --offline --no-ui".split()
    command = [str(server), "-m", str(model), "--chat-template-file", str(template), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        url = f"http://127.0.0.1:{port}"
        try:
            while process.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
                    break
                time.sleep(0.5)
            yield Model(url, process.pid)
        finally:
            process.terminate()


def tool_tasks(folder: Path) -> tuple[Json, list[Json]]:
    """A spread of the set's requests, and the tool that each needs."""
    lines = (folder / "bfcl.requests.jsonl").read_text().splitlines()
    tasks = [json.loads(line) for line in lines[:: len(lines) // TOOLS][:TOOLS]]
    listed = json.loads((folder / "bfcl.tools.json").read_text())
    tools = {tool["function"].pop("name"): tool["function"] for tool in listed}
    return {task["tool"]: tools[task["tool"]] for task in tasks}, tasks


def calls(reply: Json) -> list[str]:
    made = reply["choices"][0]["message"].get("tool_calls") or []
    return [call["function"]["name"] for call in made]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("dunnage", "server", "model", "shared"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    tools, tasks = tool_tasks(args.shared / "data/tool-choice")
    aliases = {name: {"provider": "openai", **profile} for name, profile in PROFILES.items()}
    config = {"workspace": str(WORKSPACE), "tools": tools, "models": {"aliases": aliases}}

    with tempfile.TemporaryDirectory() as home:
        (Path(home) / "config.yaml").write_text(json.dumps(config))

        def body(alias: str, message: str) -> Json:
            command = [args.dunnage, "debug", "context", "--json", "--model", alias]
            command += ["--message", message, "--session", "isolated:bench"]
            shown = subprocess.check_output(command, env={"OPENCLAW_STATE_DIR": home})
            request: Json = json.loads(shown)["request"]
            return request

        for alias in PROFILES:
            with serve(args.server, args.model, args.shared / "tools/smollm-tools.jinja") as model:
                reply, seconds = model.ask(body(alias, tasks[0]["request"]), 1)
                tokens = reply["usage"]["prompt_tokens"]
                print(
                    f"{alias}: {tokens} tokens, first token after {seconds:.1f} CPU s", flush=True
                )
                if alias != "fitted":
                    replies = [model.ask(body(alias, errand), 48)[0] for errand in ERRANDS]
                    said = [reply["choices"][0]["message"]["content"] or "" for reply in replies]
                    pairs = zip(replies, said, strict=True)
                    invented = sum(bool(calls(r) or CALL_SYNTAX.search(text)) for r, text in pairs)
                    print(f"{alias}: wrote a call in {invented} of {len(ERRANDS)}", flush=True)
                if alias != "chat-only":
                    replies = [model.ask(body(alias, task["request"]), 64)[0] for task in tasks]
                    right = sum(t["tool"] in calls(r) for t, r in zip(tasks, replies, strict=True))
                    print(f"{alias}: right tool in {right} of {len(tasks)}", flush=True)


if __name__ == "__main__":
    main()
