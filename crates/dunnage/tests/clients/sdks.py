"""Asks every alias of a gateway through the official SDKs, in each dialect, streamed and not.

Usage: sdks.py URL KEY. Prints a line for each answer.
"""

import sys

import anthropic
import openai

url, key = sys.argv[1:]
gpt = openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)
claude = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]


def chat(model, messages):
    asked = {"model": model, "messages": messages, "max_tokens": 16}
    yield gpt.chat.completions.create(**asked).choices[0].message.content
    chunks = gpt.chat.completions.create(**asked, stream=True)
    yield "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def responses(model, messages):
    asked = {"model": model, "input": messages, "max_output_tokens": 16}
    yield gpt.responses.create(**asked).output_text
    events = gpt.responses.create(**asked, stream=True)
    yield "".join(event.delta for event in events if event.type == "response.output_text.delta")


def messages(model, messages):
    asked = {"model": model, "messages": messages, "max_tokens": 16}
    yield claude.messages.create(**asked).content[0].text
    with claude.messages.stream(**asked) as stream:
        yield stream.get_final_text()


def expect(error, words, answers):
    try:
        next(answers)
    except error as raised:
        assert words in str(raised), raised
    else:
        raise AssertionError(f"no {error}")


aliases = [model.id for model in gpt.models.list()]
assert aliases == [model.id for model in claude.models.list()]
assert claude.messages.count_tokens(model=aliases[0], messages=QUESTION).input_tokens > 7

for ask, sdk in [(chat, openai), (responses, openai), (messages, anthropic)]:
    for alias in aliases:
        for answer in ask(alias, QUESTION):
            print(ask.__name__, "to", alias, repr(answer[: answer.lower().find("paris") + 5]))
    expect(sdk.NotFoundError, "Known aliases", ask("nobody", QUESTION))
    too_long = [{"role": "user", "content": "tide " * 5_000}]
    expect(sdk.BadRequestError, "CONTEXT_EXCEEDS_WINDOW", ask(aliases[0], too_long))
