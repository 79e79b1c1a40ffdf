"""Dunnage, TensorZero and nginx in front of one stand-in provider, all on loopback."""

import argparse
import contextlib
import http.server
import json
import os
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

REPLY_CHUNKS = 50
BYTES_A_TOKEN = 4.6

DUNNAGE = """
models:
  providers: {{fake: {{baseUrl: "http://127.0.0.1:{port}/v1", api: openai-completions}}}}
  aliases: {{m: {{provider: fake, model: m, {setup.alias}}}}}
{setup.config}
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
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 1024; }}
http {{
  access_log access.log; client_max_body_size 0; client_body_buffer_size 2m;
  keepalive_requests 1000000;
  upstream fake {{ server {upstream}; keepalive 64; }}
  server {{ listen 127.0.0.1:{port}; location / {{ {action} }} }}
}}
"""
FORWARD = """
proxy_pass http://fake; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
"""


@dataclass
class Setup:
    """YAML: the settings of the one alias, and any others."""

    alias: str
    config: str = ""


SETUPS = {
    "Fits": Setup("tokenizer: o200k_base, contextWindow: 1000000"),
    "Counted": Setup("tokenizer: o200k_base"),
    "Cut": Setup("tokenizer: o200k_base, contextWindow: 8192"),
}


class Provider(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    pause = 0.0  # Seconds between chunks.

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        is_streamed = b'"stream":true' in body
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_streamed else "application/json")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in [*reply(is_streamed, round(len(body) / BYTES_A_TOKEN)), ""]:
            self.wfile.write(f"{len(chunk):x}\r\n{chunk}\r\n".encode())
            if self.pause:
                time.sleep(self.pause)

    def log_message(self, format: str, *args: object) -> None:
        pass


def start_provider() -> int:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def reply(is_streamed: bool, read: int) -> list[str]:
    usage = {"prompt_tokens": read, "completion_tokens": REPLY_CHUNKS, "total_tokens": read}

    def body(choice: dict[str, object], **more: object) -> str:
        head = {"id": "chatcmpl-1", "created": 1, "model": "m"}
        return json.dumps({**head, "choices": [{"index": 0, **choice}], **more})

    if not is_streamed:
        message = {"role": "assistant", "content": "tide " * REPLY_CHUNKS}
        return [body({"message": message, "finish_reason": "stop"}, usage=usage)]
    words = [body({"delta": {"content": "tide "}})] * REPLY_CHUNKS
    last = body({"delta": {}, "finish_reason": "stop"}, usage=usage)
    return [f"data: {data}\n\n" for data in [*words, last, "[DONE]"]]


def cpu_seconds(pid: int) -> float:
    """From Linux's clock for the process, which counts nanoseconds and not ticks."""
    return time.clock_gettime(~pid << 3 | 2)


@dataclass
class Door:
    name: str
    process: psutil.Process
    port: int
    path: str
    model: str

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.process.pid)

    def megabytes(self) -> float:
        return float(self.process.memory_info().rss / 1e6)


@contextlib.contextmanager
def running(folder: Path, *command: str, port: int = 0) -> Iterator[tuple[psutil.Process, int]]:
    for_downloads = ("HOME", "HF_", "SSL_")
    env = {name: value for name, value in os.environ.items() if name.startswith(for_downloads)}
    env |= {"PATH": os.environ["PATH"] + ":/usr/sbin", "OPENCLAW_STATE_DIR": str(folder)}
    with (
        (folder / "log").open("a") as log,
        subprocess.Popen(
            command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=log, text=True
        ) as child,
    ):
        try:
            if not port:
                said = next(line for line in child.stdout or [] if line.startswith("Listening on"))
                port = int(said.rsplit(":", 1)[1].split("/")[0])
            yield psutil.Process(child.pid), port
        finally:
            child.kill()


@contextlib.contextmanager
def nginx(action: str, upstream: str = "127.0.0.1") -> Iterator[tuple[psutil.Process, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        config = NGINX.format(upstream=upstream, port=port, action=action)
        Path(name, "nginx.conf").write_text(config)
        with running(Path(name), "nginx", "-p", name, "-c", "nginx.conf", port=port) as server:
            yield server


@contextlib.contextmanager
def serving(dunnage: Path, provider_port: int, setups: dict[str, Setup]) -> Iterator[list[Door]]:
    """A gateway for each setup, with a store that is made before any request."""
    with contextlib.ExitStack() as stack:
        up = []
        for name, setup in setups.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            (folder / "config.yaml").write_text(DUNNAGE.format(port=provider_port, setup=setup))
            (folder / "dunnage").mkdir()
            (folder / "dunnage/store.db").touch()
            ours = running(folder, str(dunnage.resolve()), "serve", "--listen", "0")
            up.append(Door(name, *stack.enter_context(ours), "/v1", "m"))
        time.sleep(3)  # A config is read again until it has been still for two seconds.
        yield up


@contextlib.contextmanager
def doors(
    dunnage: Path, provider_port: int, setups: dict[str, Setup] = SETUPS
) -> Iterator[list[Door]]:
    """nginx, TensorZero, and then Dunnage's. Each has a process of its own."""
    upstream = f"127.0.0.1:{provider_port}"
    with tempfile.TemporaryDirectory() as name:
        Path(name, "tensorzero.toml").write_text(TENSORZERO.format(upstream=f"http://{upstream}"))
        with (
            nginx(FORWARD, upstream) as floor,
            running(Path(name), sys.executable, "-c", START_TENSORZERO, "tensorzero.toml") as peer,
            serving(dunnage, provider_port, setups) as ours,
        ):
            yield [
                Door("nginx", *floor, "/v1", "m"),
                Door("TensorZero", *peer, "/openai/v1", "tensorzero::model_name::m"),
                *ours,
            ]


def command_line(description: str | None) -> argparse.ArgumentParser:
    """For a benchmark that takes a build and the public data."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("dunnage", type=Path, help="a release build")
    parser.add_argument("data", type=Path, help="the folder of public data")
    return parser


def heading(up: list[Door]) -> None:
    print(f"| | {' | '.join(door.name for door in up)} |\n|{'---|' * (len(up) + 1)}")


def row(label: str, figures: list[float], digits: int = 2) -> None:
    """One figure for each door. Dunnage's are also given as shares of TensorZero's."""
    cells = [f"{figure:,.{digits}f}" for figure in figures]
    shares = [f" ({figure / figures[1]:.0%})" * (n > 1) for n, figure in enumerate(figures)]
    print(f"| {label} | {' | '.join(map(str.__add__, cells, shares))} |", flush=True)
