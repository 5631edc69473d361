"""The real SDKs and LangChain's chat models, each pointed at a provider on loopback."""

import anthropic
import boto3
import openai
from botocore.config import Config
from google import genai
from google.genai import types
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI

from tests.support.agent import page

TASK = "Read the pages."
_SCHEMA = {"type": "object", "properties": {"number": {"type": "integer"}}}


def bedrock(url, service="bedrock-runtime"):
    return boto3.client(
        service,
        endpoint_url=url,
        region_name="us-east-1",
        aws_access_key_id="none",
        aws_secret_access_key="none",
        config=Config(retries={"total_max_attempts": 1}),
    )


def chat_model(name, provider, version="v0"):
    claude = "claude-sonnet-5-6" if provider.binds else "claude-sonnet-4-6"
    shared = {"base_url": provider.url, "api_key": "none", "output_version": version}
    if name == "converse":
        clients = {
            "client": bedrock(provider.url),
            "bedrock_client": bedrock(provider.url, "bedrock"),
        }
        return ChatBedrockConverse(
            model=f"us.anthropic.{claude}",
            region_name="us-east-1",
            output_version=version,
            **clients,
        )
    if name == "anthropic":
        return ChatAnthropic(model=claude, max_tokens=99, **shared)
    if name == "gemini":
        return ChatGoogleGenerativeAI(model="gemini-3-pro-preview", vertexai=False, **shared)
    if name == "responses" and version == "v0":
        shared["output_version"] = "responses/v1"
    return ChatOpenAI(model="gpt-5.2", use_responses_api=name == "responses", **shared)


# Each of these gives a loop's first request, and `step`, which sends a request and gives the
# reply with what the history gains by it. `plain` turns the SDK's objects into dicts.


def anthropic_loop(provider, plain):
    client = anthropic.Anthropic(base_url=provider.url, api_key="none")

    def step(request):
        reply = client.messages.create(**request)
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": page(**block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        turn = {"role": "assistant", "content": list(map(plain, reply.content))}
        return reply, results and [turn, {"role": "user", "content": results}]

    return step, {
        "model": "claude-sonnet-5-6" if provider.binds else "claude-sonnet-4-6",
        "max_tokens": 99,
        "tools": [{"name": "read", "input_schema": _SCHEMA}],
        "messages": [{"role": "user", "content": TASK}],
    }


def converse_loop(provider, _):
    client = bedrock(provider.url)

    def step(request):
        reply = client.converse(**request)
        turn = reply["output"]["message"]
        uses = [block["toolUse"] for block in turn["content"] if "toolUse" in block]
        results = [
            {
                "toolResult": {
                    "toolUseId": use["toolUseId"],
                    "content": [{"text": page(**use["input"])}],
                }
            }
            for use in uses
        ]
        return reply, results and [turn, {"role": "user", "content": results}]

    return step, {
        "modelId": f"us.anthropic.claude-sonnet-{'5-6' if provider.binds else '4-6'}",
        "system": [{"text": "Be careful."}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "read", "inputSchema": {"json": _SCHEMA}}}]},
        "messages": [{"role": "user", "content": [{"text": TASK}]}],
    }


def _page_of(call_id):
    return page(int(call_id.removeprefix("call_")))


def chat_loop(provider, plain):
    client = openai.OpenAI(base_url=provider.url, api_key="none")

    def step(request):
        reply = client.chat.completions.create(**request)
        turn = reply.choices[0].message
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": _page_of(call.id)}
            for call in turn.tool_calls or ()
        ]
        return reply, results and [plain(turn), *results]

    return step, {
        "model": "anthropic/claude-sonnet-5.6" if provider.binds else "gpt-5.2",
        "tools": [{"type": "function", "function": {"name": "read", "parameters": _SCHEMA}}],
        "messages": [
            {"role": "system", "content": "Be careful."},
            {"role": "user", "content": TASK},
        ],
    }


def responses_loop(provider, plain):
    client = openai.OpenAI(base_url=provider.url, api_key="none")

    def step(request):
        reply = client.responses.create(**request)
        results = [
            {"type": "function_call_output", "call_id": it.call_id, "output": _page_of(it.call_id)}
            for it in reply.output
            if it.type == "function_call"
        ]
        return reply, results and [*map(plain, reply.output), *results]

    return step, {
        "model": "gpt-5.2",
        "tools": [{"type": "function", "name": "read", "parameters": _SCHEMA}],
        "input": [{"role": "user", "content": TASK}],
    }


def gemini_loop(provider, plain):
    options = types.HttpOptions(base_url=provider.url)
    client = genai.Client(api_key="none", vertexai=False, http_options=options)

    def step(request):
        reply = client.models.generate_content(**request)
        results = [
            types.Part.from_function_response(name="read", response={"output": page(**call.args)})
            for call in reply.function_calls or ()
        ]
        turns = [reply.candidates[0].content, types.Content(role="user", parts=results)]
        return reply, results and list(map(plain, turns))

    tool = types.Tool(function_declarations=[{"name": "read", "parameters_json_schema": _SCHEMA}])
    config = types.GenerateContentConfig(tools=[tool], system_instruction="Be careful.")
    return step, {"model": "gemini-3-pro-preview", "config": config, "contents": [TASK]}


LOOPS = {
    "anthropic": anthropic_loop,
    "converse": converse_loop,
    "chat": chat_loop,
    "responses": responses_loop,
    "gemini": gemini_loop,
}
SPELLINGS = {
    "objects": lambda item: item,
    "dicts": lambda item: item.model_dump(exclude_none=True),
    "rest": lambda item: item.model_dump(exclude_none=True, by_alias=True, mode="json"),
}


def history_key(request):
    return next(key for key in ("messages", "input", "contents") if key in request)


def run_loop(api, provider, prepare, *, spelling="objects", beside=None, feeds_back=False):
    """`prepare(call, request)` gives what is sent. `beside(call, gained)` may add to a step."""
    step, request = LOOPS[api](provider, SPELLINGS[spelling])
    key = history_key(request)
    for call in range(999):
        sent = prepare(call, request)
        _, gained = step(sent)
        if not gained:
            return request
        gained = beside(call, gained) if beside else gained
        request = request | {key: [*(sent if feeds_back else request)[key], *gained]}
    raise AssertionError("the run does not end")
