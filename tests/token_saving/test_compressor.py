import copy
import json
import random
import subprocess
import sys
import weakref

import anthropic
import openai
import pytest
from langchain_core.messages import convert_to_messages

from tests.support.agent import history, page, sent
from tests.support.claude import Claude, rewrites
from tests.support.prefix_cache import PrefixCached
from tokenthrift import Compressor, TokenSavingMiddleware, compress_tool_output
from tokenthrift.core.prompt import RESULT
from tokenthrift.formats import read_entries

STRATEGIES = ["head_tail", "digest"]


def turn(form, calls):
    """One reply and its results, from (number, text) pairs."""
    ids = [(f"call_{number}", {"number": number}, text) for number, text in calls]
    if form == "anthropic":
        uses = [
            {"type": "tool_use", "id": id_, "name": "read", "input": args} for id_, args, _ in ids
        ]
        answers = [
            {"type": "tool_result", "tool_use_id": id_, "content": text} for id_, _, text in ids
        ]
        return [{"role": "assistant", "content": uses}, {"role": "user", "content": answers}]
    functions = [(id_, {"name": "read", "arguments": json.dumps(args)}) for id_, args, _ in ids]
    if form == "responses":
        return [{"type": "function_call", "call_id": id_, **call} for id_, call in functions] + [
            {"type": "function_call_output", "call_id": id_, "output": text} for id_, _, text in ids
        ]
    asked = [{"id": id_, "type": "function", "function": call} for id_, call in functions]
    chat = [{"role": "assistant", "content": "", "tool_calls": asked}]
    chat += [{"role": "tool", "tool_call_id": id_, "content": text} for id_, _, text in ids]
    return convert_to_messages(chat) if form == "langchain" else chat


def growing(form, seed, steps=40):
    """The history before each call of a random run."""
    rng, number = random.Random(seed), 0
    messages = [{"role": "user", "content": "Read the pages."}]
    for _ in range(steps):
        yield messages
        calls = [
            (number + n, page(number + n, rng.choice([50, 700, 2500, 9000])))
            for n in range(rng.choice([1, 1, 3]))
        ]
        messages, number = messages + turn(form, calls), number + len(calls)


def texts(messages):
    return [entry.text for entry in read_entries(messages) if entry.role == RESULT]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("form", ["chat", "responses", "anthropic", "langchain"])
@pytest.mark.parametrize("cache", [None, False])
def test_every_format_gets_the_same_text_and_its_input_is_untouched(form, strategy, cache):
    ours, chat = (Compressor(strategy=strategy, cache=cache, model="gpt-5.2") for _ in range(2))
    for messages, same in zip(growing(form, 1), growing("chat", 1), strict=True):
        before = copy.deepcopy(messages)
        out = ours.compress(messages)
        assert messages == before
        assert all(new is old or new != old for new, old in zip(out, messages, strict=True))
        assert texts(out) == texts(chat.compress(same))
    assert sum(map(len, texts(out))) < sum(map(len, texts(messages)))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("model", [None, "gpt-5.2", "claude-sonnet-4-6"])
@pytest.mark.parametrize("seed", range(4))
def test_between_batches_a_request_starts_with_the_last_and_no_memo_matters(seed, model, strategy):
    warm, reloaded = (Compressor(model=model, strategy=strategy) for _ in range(2))
    last, batches = [], 0
    for messages in growing("anthropic", seed):
        out = warm.compress(messages)
        assert out == Compressor(model=model, strategy=strategy).compress(messages)
        assert out == reloaded.compress(copy.deepcopy(messages))
        assert (out[: len(last)] == last) == (warm.stats.batches == batches)
        assert texts(out)[-1:] == texts(messages)[-1:]
        last, batches = out, warm.stats.batches
    assert 0 < batches <= 40 / 3


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_with_no_cache_and_no_thinking_it_sends_what_the_middleware_sends(strategy):
    ours = Compressor(strategy=strategy, cache=False).compress(history(30))
    assert texts(ours) == texts(sent(TokenSavingMiddleware(strategy=strategy), history(30)))


@pytest.mark.parametrize("form", ["chat", "responses", "anthropic", "langchain"])
def test_a_message_that_is_changed_in_place_is_read_again(form):
    compressor = Compressor(cache=False)
    messages = [message for number in range(5) for message in turn(form, [(number, page(number))])]
    compressor.compress(messages)
    holder = messages[1]["content"][0] if form == "anthropic" else messages[1]
    fields = vars(holder) if form == "langchain" else holder
    fields["output" if form == "responses" else "content"] = "redacted " * 999
    assert texts(compressor.compress(messages))[0] == compress_tool_output("redacted " * 999)


def test_changing_what_was_returned_does_not_reach_the_next_request():
    compressor, messages = Compressor(cache=False), list(growing("anthropic", 2))[-1]
    out = compressor.compress(messages)
    expected = copy.deepcopy(out)
    edited = next(new for new, old in zip(out, messages, strict=True) if new is not old)
    edited["content"].append({"type": "text", "text": "a note"})
    assert compressor.compress(messages) == expected


def test_no_message_of_the_callers_is_held():
    compressor, messages = Compressor(cache=False), history(5)
    compressor.compress(messages)
    held = list(map(weakref.ref, messages))
    del messages
    assert [message() for message in held] == [None] * 11


def anthropic_loop(claude, compress, model, **arguments):
    client = anthropic.Anthropic(base_url=claude.url, api_key="none")
    messages = [{"role": "user", "content": "Read the pages."}]
    tools = [{"name": "read", "input_schema": {"type": "object"}}]
    while True:
        request = {
            "model": model,
            "max_tokens": 99,
            "system": page(99),
            "tools": tools,
            **arguments,
        }
        reply = client.messages.create(**compress(messages=messages, **request))
        if reply.stop_reason != "tool_use":
            return claude
        calls = [
            (block.input["number"], page(**block.input))
            for block in reply.content
            if block.type == "tool_use"
        ]
        messages += [{"role": "assistant", "content": reply.content}, turn("anthropic", calls)[1]]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("checks", [False, True])
@pytest.mark.parametrize("places_all", [False, True])
def test_a_loop_on_the_anthropic_sdk_pays_less_and_is_never_refused(
    serve, strategy, checks, places_all
):
    model, cached = (
        "claude-sonnet-5-6" if checks else "claude-sonnet-4-6",
        {"cache_control": {"type": "ephemeral"}},
    )
    bare, ours = (
        serve(Claude(60, checks=checks, parallel=2, read=0.05 if checks else 0.1)) for _ in range(2)
    )
    compressor = Compressor(strategy=strategy, enable_prompt_caching=places_all)
    anthropic_loop(bare, dict, model, **cached)
    anthropic_loop(ours, compressor.compress_request, model, **({} if places_all else cached))
    assert ours.refusals == []
    assert rewrites(ours.bodies)
    assert ours.bill < bare.bill


@pytest.mark.parametrize("change", ["lifetime", "fourth marker", "cache turned on"])
def test_changing_the_markers_never_voids_thinking(serve, change):
    compressor, on = Compressor(), {"type": "ephemeral"}

    def compress(messages, **request):
        late = len(messages) > 30
        if change == "fourth marker" and late:
            request["system"] = [{"type": "text", "text": request["system"], "cache_control": on}]
            request["tools"] = [request["tools"][0] | {"cache_control": on}]
            task = {"type": "text", "text": messages[0]["content"], "cache_control": on}
            messages = [{"role": "user", "content": [task]}, *messages[1:]]
        if change != "cache turned on" or late:
            request["cache_control"] = on | {"ttl": "1h" if change == "lifetime" and late else "5m"}
        return compressor.compress_request(messages=messages, **request)

    claude = serve(Claude(30, checks=True, sizes=(20_000,)))
    anthropic_loop(claude, compress, "claude-sonnet-5-6")
    assert claude.refusals == []
    assert len(rewrites(claude.bodies)) > 1


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("form", ["anthropic", "langchain"])
def test_keeping_the_output_as_the_history_sends_the_same(strategy, form):
    options = {"strategy": strategy, "enable_prompt_caching": True, "model": "claude-sonnet-4-6"}
    plain, fed_back, kept = Compressor(**options), Compressor(**options), []
    for messages in growing(form, 3):
        kept = fed_back.compress_request(messages=kept + messages[len(kept) :])["messages"]
        assert kept == plain.compress_request(messages=messages)["messages"]


def test_a_change_to_kept_output_is_never_undone():
    compressor = Compressor(cache=False)
    kept = compressor.compress(history(5))
    kept[2].content = "redacted"
    assert texts(compressor.compress(kept))[0] == "redacted"


def test_calls_that_share_an_id_are_told_apart():
    messages = history(6)
    messages[1].tool_calls.insert(0, {"id": "call_0", "name": "secret", "args": {}})
    messages.insert(2, messages[2].model_copy(update={"content": page(9)}))
    out = texts(Compressor(cache=False, exclude_tools=["secret"]).compress(messages))
    assert out[:2] == [page(9), compress_tool_output(page(0))]


def test_with_no_model_named_a_history_with_thinking_is_left_alone(serve, caplog):
    compressor = Compressor(cache=False)

    def compress(messages, **request):
        return {"messages": compressor.compress(messages), **request}

    claude = anthropic_loop(serve(Claude(25, checks=True)), compress, "claude-sonnet-5-6")
    assert claude.refusals == []
    assert rewrites(claude.bodies) == []
    assert caplog.text.count("name the model") == 1


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_loop_on_the_openai_sdk_pays_less(serve, api):
    def bill(compress):
        server = serve(PrefixCached(30))
        client = openai.OpenAI(base_url=server.url, api_key="none")
        items = [{"role": "user", "content": "Read the pages."}]
        for number in range(30):
            if api == "chat":
                reply = client.chat.completions.create(**compress(model="gpt-5.2", messages=items))
                items.append(reply.choices[0].message)
            else:
                items += client.responses.create(**compress(model="gpt-5.2", input=items)).output
            items.append(turn(api, [(number, page(number))])[1])
        assert server.prompts[-1].count("sealed-") == 29 * (api == "responses")
        return server.bill

    assert bill(Compressor().compress_request) < 0.9 * bill(dict)


def test_strange_but_valid_histories_pass_through():
    deep = cyclic = {"number": 10**5000}
    cyclic["again"] = [cyclic, cyclic]
    messages = [
        {"role": "tool", "tool_call_id": "orphan", "content": None},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "[" * 10**5}}],
        },
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "b", "name": "f", "input": deep}],
        },
        {"type": "item_reference", "id": "x"},
        {"role": "user", "content": []},
    ]
    for strategy in STRATEGIES:
        out = Compressor(strategy=strategy).compress(tuple(messages))
        assert all(new is old for new, old in zip(out, messages, strict=True))
    assert Compressor().compress([]) == []
    assert Compressor().compress_request(model="gpt-5.2", input="Hi")["input"] == "Hi"


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: Compressor().compress("hello"), "list of messages"),
        (lambda: Compressor().compress([{"text": "hello"}]), "message 0 .* no 'role'"),
        (lambda: Compressor().compress_request(model="gpt-5.2"), "needs `messages`"),
        (lambda: Compressor(cache="yes"), "cache must be True or False"),
    ],
)
def test_bad_input_gets_a_clear_error(call, says):
    with pytest.raises(TypeError, match=says):
        call()


def test_it_works_without_loading_langchain_or_numpy():
    program = """
import sys, tokenthrift as t
t.Compressor(strategy="digest").compress([{"role": "user", "content": "hi"}])
t.compress_tool_output("x"), t.compress_text_perplexity("x"), t.apply_keep_mask("x", [True])
print([name for name in sys.modules if name.startswith(("langchain", "langgraph", "numpy"))])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
