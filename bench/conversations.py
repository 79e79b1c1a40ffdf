"""The successive requests of conversations that grow by a turn each time."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TURNS = 20

Body = dict[str, Any]
Message = dict[str, Any]


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def lines_of(folder: Path) -> list[str]:
    texts = (file.read_text() for file in sorted(folder.rglob("*.md")))
    return [line for text in texts for line in text.splitlines() if len(line) > 40]


def recombined(lines: list[str]) -> list[str]:
    """Many more lines, from runs of four characters. The tokenizer remembers whole clauses of
    Chinese, so a few lines that are repeated would be counted too fast."""
    chance, text = random.Random(1), "".join(lines)
    runs = [text[start : start + 4] for start in range(len(text))]
    return ["".join(chance.choices(runs, k=12)) for _ in range(100_000)]


def tool(number: int, about: str) -> Body:
    schema = {"type": "object", "properties": {"text": {"type": "string", "description": about}}}
    function = {"name": f"tool_{number}", "description": about, "parameters": schema}
    return {"type": "function", "function": function}


class Talk:
    """Draws its words from `lines`. The same seed gives the same conversation."""

    def __init__(self, lines: list[str], seed: str) -> None:
        self.lines, self.chance = lines, random.Random(seed)

    def words(self, lines: int) -> str:
        return "\n".join(self.chance.choices(self.lines, k=lines))

    def turn(self, answer: int = 1, question: int = 1) -> list[Message]:
        return [
            {"role": "assistant", "content": self.words(answer)},
            {"role": "user", "content": self.words(question)},
        ]

    def step(self) -> list[Message]:
        name = f"call_{self.chance.getrandbits(64):x}"
        function = {"name": "read", "arguments": json.dumps({"path": f"{name}.md"})}
        call = {"id": name, "type": "function", "function": function}
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "content": self.words(3), "tool_call_id": name},
        ]

    def opening(self, size: int = 0, length: int = 0) -> list[Message]:
        """A prompt, then a history of at least `size` bytes or of `length` messages."""
        messages = [
            {"role": "system", "content": self.words(40)},
            {"role": "user", "content": self.words(2)},
        ]
        written = len(compact(messages))
        while written < size or len(messages) < length:
            messages += self.turn(answer=6, question=2)
            written += len(compact(messages[-2:]))
        return messages

    def plain(self, size: int = 0, length: int = 0, tools: int = 0) -> Iterator[Body]:
        messages = self.opening(size, length)
        offered = (
            {"tools": [tool(n, self.lines[n % len(self.lines)]) for n in range(tools)]}
            if tools
            else {}
        )
        for _ in range(TURNS + 1):
            yield {"messages": messages, **offered}
            messages = messages + self.turn()

    def openclaw(self, recorded: Path) -> Iterator[Body]:
        """A recorded request goes on, with a tool call for each message of the user's."""
        body = json.loads(recorded.read_bytes())
        prompt, first, *history, tail = body["messages"]
        history = [prompt, {**first, "content": f"{self.words(1)}\n{first['content']}"}, *history]
        for number in range(TURNS + 1):
            yield {"tools": body["tools"], "messages": [*history, tail]}
            history += self.step() if number % 2 else self.turn()


def in_dialect(path: str, body: Body) -> Body:
    """`body` is of chat completions. For the other dialects, it has only text."""
    messages = body["messages"]
    if path == "responses":
        return {"input": messages}
    if path == "messages":
        return {"system": messages[0]["content"], "messages": messages[1:]}
    return body
