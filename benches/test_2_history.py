"""`Compressor` over whole runs. Figures are for one model call, unless they say otherwise."""

import json
import zlib
from functools import partial
from itertools import cycle, islice

import pytest

from benches.inputs import SHAPES, chat, convert, runs
from tokenthrift import Compressor

STRATEGIES = ["head_tail", "digest"]
MODEL = "claude-sonnet-4-6"
FORMS = ["chat", "Responses", "Anthropic", "Gemini", "Converse", "LangChain"]


def each_call(table, calls, form="chat", identical=False, **options):
    def prepare():
        compress = Compressor(model=MODEL, **options).compress
        messages = convert(chat(calls, identical), form)
        return lambda: [compress(messages[:end]) and None for end in range(1, 2 * calls, 2)]

    return table.time(prepare, calls)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("calls", [5, 50, 500])
def test_each_format(table, form, calls):
    seconds = each_call(table, calls, form, strategy="digest")
    table.row(f"`Compressor`, digest, {form}, a run of {calls} calls", seconds)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_long_runs(table, strategy):
    name = f"`Compressor`, {strategy}"
    for calls in (50, 500, 2000):
        seconds = each_call(table, calls, strategy=strategy, context_window=32_000)
        table.row(f"{name}, folding to 32,000 tokens, {calls:,} calls", seconds)
    seconds = each_call(table, 1000, identical=True, strategy=strategy)
    table.row(f"{name}, 1,000 identical results", seconds)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_whole_runs_from_nothing(table, strategy):
    texts = [json.dumps(run).encode() for run in runs()]

    def prepare():
        parsed = list(map(json.loads, texts))
        return lambda: [Compressor(model=MODEL, strategy=strategy).compress(run) for run in parsed]

    zipped = table.time(lambda: lambda: [zlib.compress(text, 1) for text in texts], len(texts))
    table.row(
        f"`Compressor`, {strategy}, a whole run seen for the first time",
        table.time(prepare, len(texts)),
        {"zlib level 1 on its JSON": zipped},
        chars=sum(map(len, texts)) / len(texts),
    )


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_parsed_histories_in_turn(table, strategy):
    """As in a server: 1,000 conversations take turns, and each request is parsed anew."""
    rounds = [], [], []
    for number, run in enumerate(islice(cycle(runs()), 1000)):
        run = [{"role": "system", "content": f"Conversation {number}."}, *run]
        calls = [at for at, message in enumerate(run) if message["role"] == "assistant"]
        for texts, end in zip(rounds, calls[-3:], strict=True):
            texts.append(json.dumps(run[:end]))
    before, now = rounds[0] + rounds[1], rounds[2]

    def prepare():
        compress = Compressor(model=MODEL, strategy=strategy).compress
        for text in before:
            compress(json.loads(text))
        parsed = list(map(json.loads, now))
        return lambda: [compress(run) and None for run in parsed]

    parsing = table.time(lambda: lambda: [json.loads(text) and None for text in now], 1000)
    name = f"`Compressor`, {strategy}, a freshly parsed history, 1,000 conversations in turn"
    table.row(name, table.time(prepare, 1000), {"`json.loads` of it": parsing})


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_giant_result(table, strategy):
    history = chat(5)
    [history[2]["content"]] = SHAPES["50 MB"]()
    seconds = table.time(lambda: partial(Compressor(strategy=strategy).compress, history))
    table.row(f"`Compressor`, {strategy}, a 50 MB result", seconds)
