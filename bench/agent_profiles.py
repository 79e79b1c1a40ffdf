"""CPU time of a gateway request and of a command, with one Agent Profile and with a thousand.

The gateways run side by side and take turns, so that a busy machine slows them alike.
"""

import argparse
import http.client
import json
import resource
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

PACKS = 1_000
ROUNDS = 6
REQUESTS = 500
CASES = ["one pack", "installed", "in dirs", "in dirs, each bound"]
REQUEST = json.dumps({"model": "a", "messages": [{"role": "user", "content": "Hello"}]})
CHOICE = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "OK"}}
REPLY = json.dumps({"id": "1", "object": "chat.completion", "choices": [CHOICE]}).encode()


class Provider(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200 if b"Prompt 0." in body else 400)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: object) -> None:
        pass


def write_home(binary: str, home: Path, case: str, port: int) -> None:
    is_installed = case in CASES[:2]
    for number in range(1 if case == "one pack" else PACKS):
        pack = home / "packs" / str(number)
        pack.mkdir(parents=True)
        (pack / "system.md").write_text(f"Prompt {number}.")
        (pack / "profile.yaml").write_text(
            "apiVersion: agentprofiles.io/v1\nkind: AgentProfile\n"
            f"metadata: {{namespace: acme, name: p{number}}}\n"
            "spec: {common: {systemPrompt: {file: {path: system.md}}, thinkingLevel: low}}\n"
        )
        if is_installed:
            run(binary, home, "profile", "install", str(pack))
    bindings = [
        {"selector": {"canonicalModelId": f"m{number}"}, "profileId": f"acme/p{number}"}
        for number in range(PACKS if case == CASES[3] else 1)
    ]
    config = {
        "models": {
            "providers": {"fake": {"baseUrl": f"http://127.0.0.1:{port}/v1"}},
            "aliases": {"a": {"model": "fake/m0", "contextWindow": 8192}},
        },
        "agentProfiles": {"dirs": [] if is_installed else ["packs"], "bindings": bindings},
    }
    (home / "config.yaml").write_text(json.dumps(config))


def run(binary: str, home: Path, *args: str) -> float:
    """Returns the command's CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = {"OPENCLAW_STATE_DIR": str(home)}
    subprocess.run([binary, *args], env=env, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def serve(binary: str, home: Path, stack: ExitStack) -> tuple[psutil.Process, str]:
    gateway = subprocess.Popen(
        [binary, "serve", "--listen", "127.0.0.1:0"],
        env={"OPENCLAW_STATE_DIR": str(home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    stack.enter_context(gateway)
    stack.callback(gateway.kill)
    assert gateway.stdout
    return psutil.Process(gateway.pid), gateway.stdout.readline().strip().split("//")[1]


def ask(gateway: psutil.Process, address: str) -> float:
    """Returns the gateway's CPU seconds for a round of requests."""
    before = sum(gateway.cpu_times()[:2])
    connection = http.client.HTTPConnection(address)
    headers = {"content-type": "application/json"}
    for _ in range(REQUESTS):
        connection.request("POST", "/v1/chat/completions", REQUEST.encode(), headers)
        reply = connection.getresponse()
        body = reply.read()
        assert reply.status == 200, body
    connection.close()
    return float(sum(gateway.cpu_times()[:2]) - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", help="the binary")
    binary = str(Path(parser.parse_args().dunnage).resolve())
    provider = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    with ExitStack() as stack:
        homes = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in CASES]
        for home, case in zip(homes, CASES, strict=True):
            write_home(binary, home, case, provider.server_port)
        # Files this young are not trusted to be unchanged.
        time.sleep(3)
        gateways = [serve(binary, home, stack) for home in homes]
        rounds = [[ask(*gateway) for gateway in gateways] for _ in range(ROUNDS + 1)][1:]
        print("| Packs | Gateway request | `debug context` | `config validate` |")
        for case, home, spent in zip(CASES, homes, zip(*rounds, strict=True), strict=True):
            debug, validate = (
                statistics.median(run(binary, home, *args) for _ in range(5)) * 1e3
                for args in (["debug", "context"], ["config", "validate"])
            )
            request = sum(spent) / (ROUNDS * REQUESTS) * 1e6
            print(f"| {case} | {request:.0f} µs | {debug:.0f} ms | {validate:.0f} ms |")


if __name__ == "__main__":
    main()
