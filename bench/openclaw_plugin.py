"""What the plugin and the gateway add to OpenClaw's warm time from message to provider request.

    python3 bench/openclaw_plugin.py DUNNAGE TOOLS

TOOLS is the folder that .ci/install fills. Two OpenClaws run side by side, one as it comes and one
connected, and take turns, so that both meet the same load. All is on loopback.
"""

import argparse
import json
import random
import socket
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CLIENT = Path(__file__).resolve().parent.parent / "crates/dunnage/tests/clients/openclaw_chat.js"
TOKEN = "token-of-this-benchmark"
WARM_UP = 4
ARRIVALS: list[float] = []

Say = Callable[[str, str], float]


class Provider(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        ARRIVALS.append(time.time() * 1000)
        choice = {"index": 0, "delta": {"content": "Done."}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def write_home(home: Path, provider_port: int) -> None:
    model = {"id": "m", "name": "m", "contextWindow": 200_000, "maxTokens": 8192}
    url = f"http://127.0.0.1:{provider_port}/v1"
    local = {"baseUrl": url, "apiKey": "k", "api": "openai-completions", "models": [model]}
    settings = {
        "meta": {"lastTouchedVersion": "2026.9.6"},
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "memory": {"search": {"provider": "none"}},
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"local": local}},
        "gateway": {"mode": "local", "auth": {"mode": "token", "token": TOKEN}},
        "agents": {"defaults": {"model": "local/m", "heartbeat": {"every": "0m"}}},
    }
    home.mkdir()
    (home / "openclaw.json").write_text(json.dumps(settings))
    (home / "config.yaml").write_text(f"gateway: {{listen: '127.0.0.1:{free_port()}'}}")


def wait_for(url: str, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with suppress(OSError), urllib.request.urlopen(url):
            return
        time.sleep(0.5)
    raise SystemExit("OpenClaw did not start")


@contextmanager
def openclaw(tools: Path, provider_port: int, dunnage: Path | None) -> Iterator[Say]:
    with ExitStack() as stack:
        user = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        write_home(user / ".openclaw", provider_port)
        path = (
            f"{tools}/node/node_modules/node/bin:{tools}/openclaw/node_modules/.bin:/usr/bin:/bin"
        )
        flags = "OPENCLAW_DISABLE_BONJOUR OPENCLAW_NO_AUTO_UPDATE OPENCLAW_NO_RESPAWN DO_NOT_TRACK"
        env = {"HOME": str(user), "PATH": path} | dict.fromkeys(flags.split(), "1")
        pipe, quiet, port = subprocess.PIPE, subprocess.DEVNULL, free_port()
        if dunnage:
            subprocess.run([dunnage, "connect", "openclaw"], env=env, check=True, stdout=quiet)
        run = ["openclaw", "gateway", "run", "--bind", "loopback", "--port", str(port)]
        server = stack.enter_context(subprocess.Popen(run, env=env, stdout=quiet, stderr=quiet))
        stack.callback(server.terminate)
        wait_for(f"http://127.0.0.1:{port}/readyz", server)
        chat = ["node", str(CLIENT), f"{tools}/openclaw", f"ws://127.0.0.1:{port}", TOKEN]
        client = stack.enter_context(
            subprocess.Popen(chat, env=env, stdin=pipe, stdout=pipe, text=True)
        )

        def say(session: str, message: str) -> float:
            """The milliseconds until the provider had the request, if one was made."""
            assert client.stdin and client.stdout
            ARRIVALS.clear()
            line = json.dumps({"session": f"agent:main:{session}", "message": message})
            print(line, file=client.stdin, flush=True)
            reply = json.loads(client.stdout.readline())
            if message.startswith("/"):
                return 0
            assert reply["text"] == "Done.", reply
            return ARRIVALS[0] - float(reply["sentAt"])

        yield say


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--rounds", type=int, default=60)
    args = parser.parse_args()
    provider = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    tools, port = args.tools.resolve(), provider.server_port
    with (
        openclaw(tools, port, None) as plain,
        openclaw(tools, port, args.dunnage.resolve()) as ours,
    ):
        plain("main", "/model local/m")
        ours("main", "/model dunnage/local/m")
        arms = {"alone": (plain, "main"), "gateway": (ours, "main"), "hooks": (ours, "direct")}
        times: dict[str, list[float]] = {name: [] for name in arms}
        dice = random.Random(0)
        for number in range(WARM_UP + args.rounds):
            for name in dice.sample(list(arms), len(arms)):
                say, session = arms[name]
                times[name].append(say(session, f"This is message {number}."))
                # OpenClaw goes on working after it has replied.
                time.sleep(0.3)

    alone = times["alone"][WARM_UP:]
    for name, taken in times.items():
        added = [it - base for it, base in zip(taken[WARM_UP:], alone, strict=True)]
        medians = [statistics.median(dice.choices(added, k=len(added))) for _ in range(2000)]
        low, *_, high = statistics.quantiles(medians, n=40)
        middle = statistics.median(added)
        print(
            f"{name:8} median {statistics.median(taken[WARM_UP:]):5.0f} ms, adds {middle:5.1f} ms"
            f" ({middle / statistics.median(alone):.1%}; 95% interval {low:.0f} to {high:.0f} ms)"
        )


if __name__ == "__main__":
    main()
