"""Every kind of tool output that the SDKs' types allow is shortened, or else reported once."""

import base64
import copy
import json
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

import pytest
from anthropic.types.beta import BetaMessageParam
from botocore.validate import validate_parameters
from google.genai import types
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from tests.support.agent import page
from tests.support.clients import bedrock
from tokenthrift import Compressor

DATA = base64.b64encode(bytes(range(256)) * 30).decode()
ASK = {"role": "user", "content": "Go on."}


def text(words):
    return {"type": "text", "text": words}


def claude(n, *blocks):
    use = {"type": "tool_use", "id": f"c{n}", "name": "read", "input": {"number": n}}
    result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": list(blocks)}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def served(n, name, content):
    use = {"type": "server_tool_use", "id": f"s{n}", "name": name, "input": {"number": n}}
    result = {"type": f"{name}_tool_result", "tool_use_id": f"s{n}", "content": content}
    return [{"role": "assistant", "content": [use, result, text("Read it.")]}, ASK]


def document(words):
    source = {"type": "text", "media_type": "text/plain", "data": words}
    return {"type": "document", "source": source}


def ran(kind, words):
    return {"type": kind, "stdout": words, "stderr": "", "return_code": 0, "content": []}


def pair(n, kind, call, **output):
    return [
        {"type": kind, "call_id": f"c{n}", **call},
        {"type": f"{kind}_output", "call_id": f"c{n}", **output},
    ]


def hosted(n, kind, **item):
    return [{"type": kind, "id": f"h{n}", "status": "completed", **item}, ASK]


def converse(n, *blocks):
    use = {"toolUse": {"toolUseId": f"c{n}", "name": "read", "input": {"number": n}}}
    result = {"toolResult": {"toolUseId": f"c{n}", "content": list(blocks)}}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def gemini(n, response, **more):
    call = {"functionCall": {"id": f"c{n}", "name": "read", "args": {"number": n}}}
    answer = {"functionResponse": {"name": "read", "response": response, **more}}
    return [{"role": "model", "parts": [call]}, {"role": "user", "parts": [answer]}]


def langchain(n, content):
    call = {"id": f"c{n}", "name": "read", "args": {"number": n}}
    return [AIMessage("", tool_calls=[call]), ToolMessage(content, tool_call_id=f"c{n}")]


def from_claude(step, version):
    reply = AIMessage(step[0]["content"], response_metadata={"model_provider": "anthropic"})
    if version == "v1":
        reply = AIMessage(reply.content_blocks, response_metadata={"output_version": "v1"})
    return [reply, HumanMessage("Go on.")]


def fetched(n, words):
    return served(
        n, "web_fetch", {"type": "web_fetch_result", "url": "u", "content": document(words)}
    )


def searched(n):
    found = {"type": "web_search_result", "url": "u", "title": "t", "encrypted_content": DATA}
    return served(n, "web_search", [found])


FUNCTION = {"name": "read", "arguments": "{}"}
PNG = {"type": "base64", "media_type": "image/png", "data": DATA}
PDF = PNG | {"media_type": "application/pdf"}

# fmt: off
SHORTENED = {
    "anthropic text blocks": lambda n, t: claude(n, text("Found:"), text(t)),
    "anthropic text document": lambda n, t: claude(n, document(t)),
    "anthropic document of blocks": lambda n, t: claude(
        n, {"type": "document", "source": {"type": "content", "content": [text(t)]}}),
    "anthropic search result": lambda n, t: claude(
        n, {"type": "search_result", "source": "s", "title": "t", "content": [text(t)]}),
    "anthropic web fetch": fetched,
    "anthropic code": lambda n, t: served(n, "code_execution", ran("code_execution_result", t)),
    "anthropic bash": lambda n, t: served(
        n, "bash_code_execution", ran("bash_code_execution_result", t)),
    "anthropic editor": lambda n, t: served(n, "text_editor_code_execution", {
        "type": "text_editor_code_execution_view_result", "file_type": "text", "content": t}),
    "responses blocks": lambda n, t: pair(
        n, "function_call", FUNCTION, output=[{"type": "input_text", "text": t}]),
    "responses custom": lambda n, t: pair(
        n, "custom_tool_call", {"name": "exec", "input": f"read({n})"}, output=t),
    "responses shell": lambda n, t: pair(
        n, "shell_call", {"action": {"commands": [f"./report {n}"]}},
        output=[{"stdout": "", "stderr": t, "outcome": {"type": "timeout"}}]),
    "responses patch": lambda n, t: pair(
        n, "apply_patch_call",
        {"status": "completed", "operation": {"type": "delete_file", "path": f"f{n}"}},
        status="completed", output=t),
    "responses program": lambda n, t: pair(
        n, "program", {"id": f"p{n}", "code": f"f({n})", "fingerprint": "x"},
        id=f"o{n}", status="completed", result=t),
    "responses mcp": lambda n, t: hosted(n, "mcp_call", server_label="s", output=t, **FUNCTION),
    "responses code": lambda n, t: hosted(
        n, "code_interpreter_call", code="f()", container_id="c",
        outputs=[{"type": "logs", "logs": t}]),
    "responses file search": lambda n, t: hosted(
        n, "file_search_call", queries=[f"q{n}"], results=[{"file_id": "f", "text": t}]),
    "converse json": lambda n, t: converse(n, {"json": {"lines": t.split("\n")}}),
    "converse search result": lambda n, t: converse(
        n, {"searchResult": {"source": "s", "title": "t", "content": [{"text": t}]}}),
    "gemini list": lambda n, t: gemini(n, {"result": t.split("\n")}),
    "gemini fields": lambda n, t: gemini(n, {"stdout": t, "exit_code": 0}),
    "gemini bare parts": lambda n, t: [turn["parts"][0] for turn in gemini(n, {"output": t})],
    "gemini code": lambda n, t: [{"role": "model", "parts": [
        {"executableCode": {"code": "f()"}}, {"codeExecutionResult": {"output": t}}]}, "Go on."],
    "langchain strings": lambda n, t: langchain(n, ["Found:", t]),
    "langchain plain text": lambda n, t: langchain(
        n, [{"type": "text-plain", "mime_type": "text/plain", "text": t}]),
    "langchain untyped": lambda n, t: langchain(n, [{"text": t}]),
    "langchain web fetch v0": lambda n, t: from_claude(fetched(n, t), "v0"),
    "langchain web fetch v1": lambda n, t: from_claude(fetched(n, t), "v1"),
}
REPORTED = {
    "anthropic web search": lambda n, _: searched(n),
    "anthropic pdf": lambda n, _: claude(n, {"type": "document", "source": PDF}),
    "responses screenshot": lambda n, _: pair(
        n, "computer_call", {"id": f"u{n}", "status": "completed", "pending_safety_checks": []},
        output={"type": "computer_screenshot", "image_url": DATA}),
    "converse document": lambda n, t: converse(
        n, {"document": {"name": "d", "format": "txt", "source": {"bytes": t.encode()}}}),
    "gemini named image": lambda n, _: gemini(n, {"shot": {"$ref": "a"}}, parts=[
        {"inlineData": {"mimeType": "image/png", "displayName": "a", "data": DATA}}]),
    "langchain own data": lambda n, t: langchain(n, [{"type": ["row"], "cells": t}]),
    "langchain results in a user message": lambda n, t: [
        AIMessage("Reading."), HumanMessage(claude(n, text(t))[1]["content"])],
    "other item": lambda n, t: [{"type": "future_call", "id": f"f{n}", "result": t}],
    "other block": lambda n, t: [{"role": "user", "content": [{"type": "future", "value": t}]}],
    "langchain web search v1": lambda n, _: from_claude(searched(n), "v1"),
}
IMAGES = {
    "anthropic": lambda n, _: claude(n, text(f"Shot {n}"), {"type": "image", "source": PNG}),
    "responses": lambda n, _: pair(
        n, "function_call", FUNCTION, output=[{"type": "input_image", "image_url": DATA}]),
    "converse": lambda n, _: converse(n, {"image": {"format": "png", "source": {"bytes": DATA}}}),
    "gemini": lambda n, _: gemini(
        n, {"shot": n}, parts=[{"inlineData": {"mimeType": "image/png", "data": DATA}}]),
    "langchain": lambda n, _: langchain(
        n, [{"type": "image", "base64": DATA, "mime_type": "image/png"}]),
}
# fmt: on


def _read_through(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        value = value.values()
    if hasattr(value, "__iter__") and not isinstance(value, str | bytes):
        for one in value:
            _read_through(one)


@pytest.fixture(scope="module")
def validate():
    claudes, items = TypeAdapter(BetaMessageParam), TypeAdapter(ResponseInputItemParam)
    model = bedrock("http://127.0.0.1:1").meta.service_model.operation_model("Converse")

    def check(api, message):
        if api in ("anthropic", "responses"):
            _read_through((claudes if api == "anthropic" else items).validate_python(message))
        elif api == "converse":
            validate_parameters({"modelId": "m", "messages": [message]}, model.input_shape)
        elif api == "gemini" and isinstance(message, dict):
            (types.Content if "parts" in message else types.Part).model_validate(message)

    return check


def compressed(kind, step, validate, **options):
    api = kind.split()[0]
    task = {"converse": {"role": "user", "content": [{"text": "Read."}]}, "gemini": "Read."}
    messages = [task.get(api, ASK), *(one for n in range(12) for one in step(n, page(n)))]
    before, key = copy.deepcopy(messages), "contents" if api == "gemini" else "messages"
    compressor = Compressor(model="gpt-5.2", cache=False, **options)
    compressor.compress_request(**{key: messages[:13]})
    sent = compressor.compress_request(**{key: messages})[key]
    assert messages == before
    assert compressor.stats.errors == 0
    for message in sent:
        validate(api, message)
    return messages, sent


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
@pytest.mark.parametrize("kind", SHORTENED)
def test_old_output_is_shortened_into_what_the_sdk_takes(kind, strategy, validate, caplog):
    messages, sent = compressed(kind, SHORTENED[kind], validate, strategy=strategy)
    assert len(repr(sent)) < 0.85 * len(repr(messages))
    assert sent[-2:] == messages[-2:] or (kind, strategy) == ("gemini fields", "digest")  # tidied
    assert caplog.text == ""


@pytest.mark.parametrize("kind", REPORTED)
def test_what_cannot_be_shortened_is_reported_once(kind, validate, caplog):
    messages, sent = compressed(kind, REPORTED[kind], validate, strategy="digest")
    assert sent == messages
    assert len(caplog.records) == caplog.text.count("cannot be shortened") == 1


@pytest.mark.parametrize("kind", IMAGES)
def test_old_images_give_way_to_a_note(kind, validate):
    _, sent = compressed(kind, IMAGES[kind], validate, strategy="digest")
    assert (repr(sent).count(DATA), repr(sent).count("An older image was left out")) == (3, 9)


@pytest.mark.parametrize("kind", ["gemini list", "anthropic web fetch", "responses mcp"])
def test_the_options_that_keep_a_result_see_its_call(kind, validate):
    messages, sent = compressed(kind, SHORTENED[kind], validate, exclude_tools=["re?d", "web_*"])
    assert sent == messages
    asked = []
    _, sent = compressed(
        kind,
        SHORTENED[kind],
        validate,
        keep_result=lambda result: asked.append(result.args) or "page 0" in result.text,
    )
    assert sent[:3] == messages[:3]
    assert sent[3:5] != messages[3:5]
    assert None not in asked


def steps(count, start=1):
    return [one for n in range(start, start + count) for one in claude(n, text(page(n)))]


def test_no_fold_parts_a_call_from_a_result_that_comes_later():
    waits = claude(0, text("Started."))
    waits[1]["content"][0]["status"] = "running"
    use, result, _ = fetched(99, "A page.")[0]["content"]
    split = steps(2, 50)
    split[0]["content"].append(use)
    split[2]["content"].insert(0, result)
    compressor = Compressor(model="claude-sonnet-4-6", context_window=8000)
    sent = compressor.compress([ASK, *waits, *split, *steps(30)])
    assert compressor.stats.steps_folded
    assert [sent[1], sent[3], sent[5]] == [waits[0], split[0], split[2]]


def test_a_programs_results_stay_whole_and_fold_with_it():
    def program(n):
        use, result, done = served(n, "code_execution", ran("code_execution_result", "ok"))[0][
            "content"
        ]
        calls = claude(n, text(page(n)))
        calls[0]["content"][0]["caller"] = {"type": "code_execution_20260120", "tool_id": f"s{n}"}
        calls[0]["content"].insert(0, use)
        last = steps(1, 100 + n)
        last[0]["content"][:0] = [result, done]
        return [*calls, *last]

    messages = [ASK, *(one for n in range(25) for one in program(n))]
    sent = json.dumps(Compressor(model="claude-sonnet-4-6", context_window=8000).compress(messages))
    assert '"s0"' not in sent
    for n in range(25):
        assert sent.count(f'"s{n}"') == 3 * (json.dumps(page(n)) in sent)


def test_a_large_file_of_the_users_folds_nothing():
    scan = {"type": "document", "source": PDF | {"data": DATA * 1000}}
    messages = [{"role": "user", "content": [scan, text("Read.")]}, *steps(2)]
    assert Compressor(model="claude-haiku-4-5").compress(messages) == messages


def test_usage_that_sums_a_providers_own_rounds_folds_nothing():
    messages = [HumanMessage("Read.")]
    for n in range(6):
        messages += from_claude(searched(n), "v0")
        size = 5 * 2000 * (n + 1)
        messages[-2].usage_metadata = {"input_tokens": size, "output_tokens": 9}
    compressor = Compressor(model="claude-sonnet-4-6", context_window=30_000)
    assert compressor.compress(messages) == messages


def test_a_first_turn_for_gemini_may_be_a_bare_string():
    assert Compressor(model="gemini-3-pro").compress(["Read."]) == ["Read."]


def test_a_system_message_may_hold_only_settings(caplog):
    messages = [ASK, *steps(8), {"role": "system", "output_config": {"effort": "low"}}]
    assert Compressor(cache=False).compress(messages)[2] != messages[2]
    assert caplog.text == ""


def test_results_that_differ_only_in_values_that_json_lacks_are_told_apart():
    def history(price):
        rows = {"result": [Decimal(price)] * 999}
        return ["Read.", *(one for n in range(5) for one in gemini(n, rows))]

    compressor = Compressor(cache=False)
    assert "1.25" in repr(compressor.compress(history("1.25"))[2])
    assert "1.25" not in repr(compressor.compress(history("7.50")))


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("```bash\n./report {}\n```", "<returncode>"),
        ("<code>\nreport({})\n</code>", "Observation:"),
    ],
    ids=["mini-swe-agent", "smolagents"],
)
def test_a_predicate_marks_user_messages_that_are_tool_output(command, start, caplog):
    messages = [{"role": "system", "content": page(98)}, {"role": "user", "content": page(99)}]
    for n in range(30):
        messages.append({"role": "assistant", "content": command.format(n)})
        messages.append({"role": "user", "content": [text(f"{start}\n{page(n)}")]})
    assert Compressor(cache=False).compress(messages) == messages
    assert caplog.text.count("is_tool_output") == 1
    options = {"cache": False, "is_tool_output": lambda words: words.startswith(start)}
    sent = Compressor(**options).compress(messages)
    assert (sent[:2], sent[-4:]) == (messages[:2], messages[-4:])
    assert len(repr(sent)) < len(repr(messages)) / 2
    folded = Compressor(context_window=9000, **options).compress(messages)
    assert (folded[:2], folded[-2:]) == (messages[:2], messages[-2:])
    assert "report" in folded[2]["content"]


def test_the_own_messages_of_smolagents_need_no_predicate():
    role = Enum("Role", {name: name for name in ("user", "tool-call", "tool-response")}, type=str)

    @dataclass
    class Message:
        role: str
        content: list

    messages = [Message(role("user"), [text("Read.")])]
    for n in range(5):
        messages.append(Message(role("tool-call"), [text(f"Calling tools: read({n})")]))
        messages.append(Message(role("tool-response"), [text(page(n))]))
    sent = Compressor(cache=False).compress(messages)
    assert len(sent[2].content[0]["text"]) < 2000 < len(messages[2].content[0]["text"])


@pytest.mark.parametrize(
    "request_",
    [
        {"messages": [ASK, *steps(8)], "thread": {"type": "continue"}},
        {"input": pair(0, "function_call", FUNCTION, output=page(0)) * 8, "conversation": "c"},
    ],
)
def test_a_history_that_the_provider_holds_is_left_alone_and_reported(request_, caplog):
    assert Compressor(cache=False).compress_request(**request_) == request_
    assert "The provider holds this conversation" in caplog.text
