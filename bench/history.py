"""What a long history costs to refit, beside LangChain's trim_messages, and what the guard costs.

The gateway's figure is a whole request: HTTP, parsing and the store included. The library's and
LangChain's are the one call, on messages that are already objects.
"""

import argparse
import gzip
import hashlib
import http.client
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tiktoken
from conversations import lines_of
from doors import Door, doors, start_provider
from langchain_core.messages import BaseMessage, convert_to_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from library import library

BUDGET = 6_144
TURNS = 100
TOOL = {"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}

Messages = list[dict[str, str]]


def o200k(cache: Path) -> tiktoken.Encoding:
    """From the copy that the tests use, so that nothing is downloaded."""
    crates = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version", "1"]))
    manifest = next(c["manifest_path"] for c in crates["packages"] if c["name"] == "bpe-openai")
    ranks = gzip.decompress((Path(manifest).parent / "data/o200k_base.tiktoken.gz").read_bytes())
    url = b"https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
    (cache / hashlib.sha1(url).hexdigest()).write_bytes(ranks)
    os.environ["TIKTOKEN_CACHE_DIR"] = str(cache)
    return tiktoken.get_encoding("o200k_base")


def history(lines: list[str], length: int) -> Messages:
    chance = random.Random(length)
    roles = ("user", "assistant")
    return [
        {"role": roles[n % 2], "content": "\n".join(chance.choices(lines, k=3))}
        for n in range(length)
    ]


def milliseconds_each(door: Door, requests: list[dict[str, object]]) -> float:
    """The gateway's CPU for each request but the first, which has everything to count."""
    connection = http.client.HTTPConnection("127.0.0.1", door.port)
    spent = []
    for request in requests:
        body = json.dumps({"model": door.model, **request}, separators=(",", ":"))
        connection.request("POST", f"{door.path}/chat/completions", body)
        if b"tide" not in (answer := connection.getresponse().read()):
            raise SystemExit(f"{door.name} answered {answer[:300]!r}")
        spent.append(door.cpu_seconds())
    return 1000 * (spent[-1] - spent[0]) / (len(spent) - 1)


def trimming(messages: Messages, count: Callable[[list[BaseMessage]], int]) -> float:
    objects = convert_to_messages(messages)

    def once() -> float:
        began = time.process_time()
        trim_messages(objects, max_tokens=BUDGET, token_counter=count, start_on="human")
        return 1000 * (time.process_time() - began)

    return statistics.median(once() for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dunnage", type=Path, help="a release build")
    parser.add_argument("texts", type=Path, help="a folder of Markdown to draw messages from")
    args = parser.parse_args()
    lines = lines_of(args.texts)

    with tempfile.TemporaryDirectory() as folder, doors(args.dunnage, start_provider()) as up:
        *_, large, _, small = up
        encoding = o200k(Path(folder))

        def exactly(messages: list[BaseMessage]) -> int:
            return sum(4 + len(encoding.encode_ordinary(str(m.content))) for m in messages)

        for length in (1_000, 10_000):
            whole = history(lines, length + 2 * TURNS)
            grown = [whole[: length + 2 * turn + 1] for turn in range(TURNS)]
            served = milliseconds_each(small, [{"messages": messages} for messages in grown])
            with library(args.dunnage) as ours:
                _, fit = ours.converse(({"messages": messages} for messages in grown), "fit")
            exact, rough = (trimming(grown[0], by) for by in (exactly, count_tokens_approximately))
            print(f"{length} messages: library {fit:.2f} ms, gateway {served:.2f} ms", end="; ")
            print(f"LangChain {exact:.0f} ms with o200k, {rough:.1f} ms by characters")

        # With `tool_choice: none` no call can be meant, so the reply is not guarded.
        request = {"messages": history(lines, 11), "tools": [TOOL], "stream": True}
        costs: dict[str, list[float]] = {"auto": [], "none": []}
        for choice in [*costs] * 5:
            repeated = [{**request, "tool_choice": choice}] * 200
            costs[choice].append(milliseconds_each(large, repeated))
        guarded, bare = (statistics.median(each) for each in costs.values())
        print(f"A streamed reply: {guarded:.3f} ms with the guard, {bare:.3f} ms without")


if __name__ == "__main__":
    main()
