"""A plain agent loop over the Anthropic SDK, and a proxy in a process of its own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from anthropic import Anthropic

from tests.support.agent import page

TASK = {"role": "user", "content": "Read the pages."}
TOKENTHRIFT = [sys.executable, "-m", "tokenthrift"]


def claude_client(url, key="key", **options):
    return Anthropic(base_url=url, api_key=key, max_retries=0, **options)


def request_for(messages, model="claude-sonnet-4-6"):
    return {"model": model, "max_tokens": 100, "system": "Be brief.", "messages": messages}


def result(number, chars=6000):
    block = {"type": "tool_result", "tool_use_id": f"call_{number}", "content": page(number, chars)}
    return {"role": "user", "content": [block]}


def claude_history(steps, chars=6000):
    messages = [TASK]
    for number in range(steps):
        call = {"type": "tool_use", "id": f"call_{number}", "name": "read"}
        reply = {"role": "assistant", "content": [call | {"input": {"number": number}}]}
        messages += [reply, result(number, chars)]
    return messages


def responses_request(steps=12, chars=6000):
    items = [TASK]
    for number in range(steps):
        call = {"call_id": f"call_{number}", "type": "function_call"}
        items.append(call | {"name": "read", "arguments": json.dumps({"number": number})})
        items.append(call | {"type": "function_call_output", "output": page(number, chars)})
    return {"model": "gpt-5.5", "input": items}


def chat_request(steps=12, chars=6000):
    messages = [TASK]
    for number in range(steps):
        function = {"name": "read", "arguments": json.dumps({"number": number})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append(
            {"role": "tool", "tool_call_id": call["id"], "content": page(number, chars)}
        )
    return {"model": "gpt-5.5", "messages": messages}


def converse(client, messages=(TASK,), *, calls=1000, model="claude-sonnet-4-6", **options):
    """The history after that many calls, or at the end."""
    messages = list(messages)
    for _ in range(calls):
        with client.messages.stream(**request_for(messages, model), **options) as stream:
            blocks = stream.get_final_message().to_dict()["content"]
        messages.append({"role": "assistant", "content": blocks})
        if blocks[-1]["type"] != "tool_use":
            break
        messages.append(result(**blocks[-1]["input"]))
    return messages


@contextmanager
def proxy_process(upstream, *arguments, command=TOKENTHRIFT):
    """Both of its upstreams are `upstream`. It has a `url`."""
    flags = ["--port", "0", "--anthropic", upstream, "--openai", upstream, *map(str, arguments)]
    with subprocess.Popen(
        [*command, "proxy", *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.url = process.stdout.readline().strip().removeprefix("ANTHROPIC_BASE_URL=")
            assert process.url, process.stderr.read()
            yield process
        finally:
            process.kill()


def environment_for(upstream):
    return os.environ | {"ANTHROPIC_BASE_URL": upstream, "OPENAI_BASE_URL": f"{upstream}/v1"}
