"""CPU time a request of `dunnage serve`, beside TensorZero and nginx, at 70 KB and 500 KB.

One client holds a conversation that grows by a turn with each request, and one stand-in provider
answers all three. Everything is on loopback.
"""

import argparse
import concurrent.futures
import contextlib
import http.client
import http.server
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

SIZES = [70_000, 500_000]
TURNS = 20
REPLY_CHUNKS = 50
USAGE = {"prompt_tokens": 10, "completion_tokens": REPLY_CHUNKS, "total_tokens": 10 + REPLY_CHUNKS}

DUNNAGE = """
models:
  providers: {{fake: {{baseUrl: "{upstream}/v1", api: openai-completions}}}}
  aliases:
    large: {{provider: fake, model: m, tokenizer: o200k_base, contextWindow: 1000000}}
    small: {{provider: fake, model: m, tokenizer: o200k_base, contextWindow: 8192}}
"""
TENSORZERO = """
[gateway]
disable_pseudonymous_usage_analytics = true
observability.enabled = false
[models.m]
routing = ["fake"]
[models.m.providers.fake]
type = "openai"
model_name = "m"
api_base = "{upstream}/v1"
api_key_location = "none"
"""
START_TENSORZERO = """
import signal, sys
from tensorzero.tensorzero import _start_http_gateway
gateway = _start_http_gateway(config_file=sys.argv[1], clickhouse_url=None, postgres_url=None,
                              valkey_url=None, async_setup=False)
print("Listening on", gateway.base_url, flush=True)
signal.pause()
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log access.log; client_max_body_size 0; client_body_buffer_size 2m;
  upstream fake {{ server {upstream}; keepalive 4; }}
  server {{
    listen 127.0.0.1:{port};
    location / {{
      proxy_pass http://fake; proxy_http_version 1.1; proxy_set_header Connection "";
      proxy_buffering off;
    }}
  }}
}}
"""


class Provider(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        is_streamed = b'"stream":true' in self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_streamed else "application/json")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in [*reply(is_streamed), ""]:
            self.wfile.write(f"{len(chunk):x}\r\n{chunk}\r\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def reply(is_streamed: bool) -> list[str]:
    def body(choice: dict[str, object], **more: object) -> str:
        head = {"id": "chatcmpl-1", "created": 1, "model": "m"}
        return json.dumps({**head, "choices": [{"index": 0, **choice}], **more})

    if not is_streamed:
        message = {"role": "assistant", "content": "tide " * REPLY_CHUNKS}
        return [body({"message": message, "finish_reason": "stop"}, usage=USAGE)]
    words = [body({"delta": {"content": "tide "}})] * REPLY_CHUNKS
    last = body({"delta": {}, "finish_reason": "stop"}, usage=USAGE)
    return [f"data: {data}\n\n" for data in [*words, last, "[DONE]"]]


@dataclass
class Door:
    name: str
    process: psutil.Process
    port: int
    path: str
    model: str


@contextlib.contextmanager
def doors(dunnage: str, upstream: str, folder: Path) -> Iterator[list[Door]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "config.yaml").write_text(DUNNAGE.format(upstream=f"http://{upstream}"))
    (folder / "tensorzero.toml").write_text(TENSORZERO.format(upstream=f"http://{upstream}"))
    (folder / "nginx.conf").write_text(NGINX.format(upstream=upstream, port=port))
    env = {"PATH": os.environ["PATH"] + ":/usr/sbin", "OPENCLAW_STATE_DIR": str(folder)}

    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))

        def start(*command: str, port: int = 0) -> tuple[psutil.Process, int]:
            child = subprocess.Popen(
                command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=log, text=True
            )
            stack.enter_context(child)
            stack.callback(child.kill)
            if not port:
                said = next(line for line in child.stdout or [] if line.startswith("Listening on"))
                port = int(said.rsplit(":", 1)[1].split("/")[0])
            return psutil.Process(child.pid), port

        nginx = start("nginx", "-p", str(folder), "-c", "nginx.conf", port=port)
        peer = start(sys.executable, "-c", START_TENSORZERO, "tensorzero.toml")
        ours = start(dunnage, "serve", "--listen", "0")
        yield [
            Door("nginx", *nginx, "/v1", "m"),
            Door("TensorZero", *peer, "/openai/v1", "tensorzero::model_name::m"),
            Door("Dunnage, fits", *ours, "/v1", "large"),
            Door("Dunnage, cut to 8K", *ours, "/v1", "small"),
        ]


def conversation(lines: list[str], size: int, seed: str) -> list[list[dict[str, str]]]:
    """The histories of successive requests. The first has about `size` bytes."""
    chance = random.Random(seed)
    messages = [{"role": "system", "content": "\n".join(chance.choices(lines, k=40))}]

    def say(role: str, length: int) -> int:
        messages.append({"role": role, "content": "\n".join(chance.choices(lines, k=length))})
        return len(json.dumps(messages[-1]))

    written = len(json.dumps(messages)) + say("user", 2)
    while written < size:
        written += say("assistant", 6) + say("user", 2)
    histories = [messages.copy()]
    for _ in range(TURNS):
        say("assistant", 1)
        say("user", 1)
        histories.append(messages.copy())
    return histories


def measure(
    door: Door, lines: list[str], size: int, stream: bool, rounds: int
) -> tuple[float, float]:
    """CPU milliseconds for a conversation's first request, and for each later one."""
    connection = http.client.HTTPConnection("127.0.0.1", door.port)

    def spend(histories: list[list[dict[str, str]]]) -> float:
        before = sum(door.process.cpu_times()[:2])
        for messages in histories:
            request = {"model": door.model, "messages": messages, "stream": stream}
            body = json.dumps(request, separators=(",", ":")).encode()
            headers = {"content-type": "application/json"}
            connection.request("POST", f"{door.path}/chat/completions", body, headers)
            response = connection.getresponse()
            answer = response.read()
            if response.status != 200 or answer.count(b"tide ") != REPLY_CHUNKS:
                raise SystemExit(f"{door.name} answered {response.status}: {answer[:300]!r}")
        return sum(door.process.cpu_times()[:2]) - before

    spend(conversation(lines, size, "warm-up")[:2])
    first = later = 0.0
    for number in range(rounds):
        histories = conversation(lines, size, f"{door.name} {size} {stream} {number}")
        first += spend(histories[:1])
        later += spend(histories[1:])
    return 1000 * first / rounds, 1000 * later / rounds / TURNS


def wait_beside_large(door: Door, lines: list[str]) -> tuple[float, float]:
    """The seconds that a request of 10 MB takes, and the slowest small one meanwhile."""

    def post(body: bytes) -> float:
        connection = http.client.HTTPConnection("127.0.0.1", door.port)
        began = time.perf_counter()
        connection.request("POST", f"{door.path}/chat/completions", body)
        if (status := connection.getresponse().status) != 200:
            raise SystemExit(f"{door.name} answered {status}")
        return time.perf_counter() - began

    large, small = (
        json.dumps({"model": door.model, "messages": conversation(lines, size, "")[0]}).encode()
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
    parser.add_argument("texts", type=Path, help="a folder of Markdown to draw messages from")
    parser.add_argument("--rounds", type=int, default=20, help="conversations for each figure")
    args = parser.parse_args()
    texts = (file.read_text() for file in sorted(args.texts.rglob("*.md")))
    lines = [line for text in texts for line in text.splitlines() if len(line) > 40]

    provider = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    upstream = f"127.0.0.1:{provider.server_port}"
    print("| CPU ms at 70 KB / 500 KB | Whole reply | Streamed | First request | Memory, MB |")
    print("|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        doors(str(args.dunnage.resolve()), upstream, Path(folder)) as running,
    ):
        time.sleep(3)  # A config is read again until it has been still for two seconds.
        for door in running:
            whole, streamed = (
                [measure(door, lines, size, stream, args.rounds) for size in SIZES]
                for stream in (False, True)
            )
            cells = [
                " / ".join(f"{later:.2f}" for _, later in whole),
                " / ".join(f"{later:.2f}" for _, later in streamed),
                " / ".join(f"{first:.0f}" for first, _ in whole),
                f"{door.process.memory_info().rss / 1e6:.0f}",
            ]
            print(f"| {door.name} | {' | '.join(cells)} |", flush=True)
        large, small = wait_beside_large(running[-1], lines)
        print(f"Beside 10 MB, which took {large:.2f} s, a small request took {small:.3f} s at most")


if __name__ == "__main__":
    main()
