"""What needs a process of its own: imports, the commands and memory. Memory figures need Linux."""

import gzip
import json
import subprocess
import sys

import pytest

from benches import inputs
from tokenthrift import ReasonBlocks


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, text=True, **options
    ).stdout


@pytest.fixture(autouse=True)
def _compiled_once(monkeypatch, tmp_path_factory):
    """As in an installed package, modules load from bytecode."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))


def test_import(table):
    def seconds(statement):
        program = (
            f"from time import perf_counter as t; start = t(); {statement}; print(t() - start)"
        )
        return min(float(python("-c", program)) for _ in range(7))

    peers = {"reasonblocks": seconds("from reasonblocks.token_saving import compress_tool_output")}
    table.row(
        "`from tokenthrift import Compressor`", seconds("from tokenthrift import Compressor"), peers
    )


def test_commands(table, tmp_path):
    def seconds(*arguments, **options):
        return table.time(
            lambda: lambda: python("-m", "tokenthrift", *map(str, arguments), **options)
        )

    one = tmp_path / "run.jsonl.gz"
    one.write_bytes(gzip.compress(json.dumps({"messages": inputs.chat(60)}).encode()))
    table.row("`tokenthrift replay`, one run of 60 calls", seconds("replay", one))
    table.row(
        "`tokenthrift replay --html`, the same",
        seconds("replay", one, "--html", tmp_path / "page.html"),
    )
    if inputs.RUN_FILES:
        table.row(
            "`tokenthrift replay`, all the recorded runs", seconds("replay", *inputs.RUN_FILES)
        )
    for name, chars in [("6 KB", 6000), ("50 MB", 50_000_000)]:
        table.row(
            f"`tokenthrift compress`, {name}", seconds("compress", input=inputs.joined(chars))
        )
    table.row("`tokenthrift bench`", seconds("bench"))
    _record_experiment()
    table.row("`tokenthrift patterns list`", seconds("patterns", "list"))
    table.row("`tokenthrift report`, 200 runs", seconds("report", "speed"))


def _record_experiment():
    from tests.support.agent import Scripted, run

    client = ReasonBlocks()
    for unit in range(200):
        handle = client.ab_middleware(experiment_id="speed", unit_id=unit)
        run(Scripted(steps=unit % 2), handle)
        handle.flush_session(outcome_status="success" if unit % 3 else "failure")
    handle.close(timeout=30)


_MEMORY = """
import re, sys
from pathlib import Path
import numpy
from benches import inputs
from tokenthrift import *
from tokenthrift import _core
inputs.RUN_FILES += sys.argv[1:]
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) / 1000
"""


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("`word_spans`", "word_spans(text)"),
        ("word compression", "compress_text_perplexity(text)"),
        ("`apply_keep_mask`", "apply_keep_mask(text, mask)"),
        ("digesting one text", "_core.digest_text(text, 0.5)"),
        ("`Compressor`, digest", "Compressor(strategy='digest').compress(history)"),
        ("the same, in a user's message", "Compressor(strategy='digest').compress(pasted)"),
    ],
)
def test_peak_memory(table, name, call):
    program = f"""{_MEMORY}
text, history = inputs.joined(50_000_000), inputs.chat(9)
mask, history[2]["content"] = numpy.arange(len(word_spans(text))) % 2 == 0, text
pasted = [{{"role": "user", "content": text}}, *inputs.chat(9)[1:]]
Path("/proc/self/clear_refs").write_text("5")  # resets the peak
before = megabytes("VmRSS")
{call}
print((megabytes("VmHWM") - before) / 50)
"""
    ratio = float(python("-c", program, *inputs.RUN_FILES))
    table.note(f"Memory added by {name}, 50 MB", f"{ratio:.2f} times the input")


def test_memory_over_many_runs(table):
    program = f"""{_MEMORY}
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.runnables.config import var_child_runnable_config
from tests.support.agent import AIMessage, Scripted
var_child_runnable_config.set({{"configurable": {{}}}})
stack = build_middleware(ReasonBlocksConfig(enable_general_monitor=True, ts_strategy="digest"))
model = Scripted()
for number in range(1, 10_001):
    messages = inputs.convert(inputs.chat(10), "LangChain")
    messages[0].content += str(number)
    for middleware in stack:
        request = ModelRequest(model=model, messages=messages)
        middleware.wrap_model_call(request, lambda _: ModelResponse([AIMessage("Done.")]))
    if number % 5000 == 0:
        print(megabytes("VmRSS"), sum(middleware.stats.errors for middleware in stack))
"""
    half, _, end, errors = map(float, python("-c", program, *inputs.RUN_FILES).split())
    assert errors == 0
    figure = f"{half:.0f} MB after 5,000 and {end:.0f} MB after 10,000"
    table.note("Memory over many runs through one stack", figure)
