"""What a request holds but the model's context does not: compacted messages and deferred tools."""

import pytest
from langchain_core.messages import AIMessage

from tests.support.agent import page
from tests.support.histories import written
from tokenthrift import Compressor

COMPACTION = {"type": "compaction", "content": "Twelve pages were read."}


def steps(form, count):
    pairs = ((("assistant", f"cat {n}", "bash"), ("tool", page(n), "bash")) for n in range(count))
    return written(form, [("user", "Read.", ""), *(step for pair in pairs for step in pair)])


@pytest.mark.parametrize(
    ("form", "compaction"),
    [
        ("anthropic", {"role": "assistant", "content": [COMPACTION]}),
        ("responses", {"type": "compaction", "encrypted_content": "sealed"}),
        ("langchain", AIMessage([COMPACTION])),
        ("langchain", AIMessage([{"type": "non_standard", "value": COMPACTION}])),
    ],
)
def test_nothing_before_a_compaction_is_edited_or_counted(form, compaction):
    before, after = [*steps(form, 12), compaction], steps(form, 5)
    compressor = Compressor(cache=False, context_window=12_000)
    sent = compressor.compress(before + after)
    assert sent[: len(before)] == before
    assert sent[len(before) :] == Compressor(cache=False).compress(after) != after


@pytest.mark.parametrize(
    ("form", "key", "schema"),
    [("anthropic", "messages", "input_schema"), ("responses", "input", "parameters")],
)
@pytest.mark.parametrize("is_deferred", [False, True])
def test_deferred_tools_take_no_room(form, key, schema, is_deferred):
    tools = [
        {"name": f"tool_{n}", "description": page(n), schema: {}, "defer_loading": is_deferred}
        for n in range(8)
    ]
    compressor = Compressor(cache=False, context_window=16_000)
    compressor.compress_request(tools=tools, **{key: steps(form, 12)})
    assert (compressor.stats.steps_folded == 0) == is_deferred
