import json
import re

import pytest
from langchain_core.messages import AIMessage

from tests.support.agent import Scripted, history, page, results, run, sent
from tokenthrift import TokenSavingMiddleware


def recall(strategy="digest", result_id=None, limit=400_000, first=None, **args):
    """What the model is shown after it asks for the first page."""
    middleware = TokenSavingMiddleware(
        strategy=strategy, recall_tool=True, max_tool_result_chars=limit
    )
    messages = history(12)
    messages[2].content = first or page(0)
    [shown_id] = re.findall(r"\[recall id: (\w+)\]$", results(sent(middleware, messages))[0])
    call = {
        "id": "again",
        "name": "recall_tool_output",
        "args": {"result_id": result_id or shown_id, **args},
    }

    class Recalls(Scripted):
        def _generate(self, messages, **kwargs):
            result = super()._generate(messages, **kwargs)
            if len(self.requests) == 1:
                result.generations[0].message = AIMessage("", tool_calls=[call])
            return result

    model = Recalls()
    run(model, middleware, messages=messages)
    return results(model.requests[1])[-1]


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_the_original_arrives_whole(strategy):
    assert recall(strategy) == page(0)


def test_a_range_and_a_search():
    lines = page(0).split("\n")
    assert recall(start_line=3, end_line=5) == "\n".join(lines[2:5])
    assert recall(search=lines[40].split()[-1].upper()) == f"41: {lines[40]}"


def test_lines_are_those_that_the_model_was_shown():
    wrapped = json.dumps({"returncode": 0, "output": page(0)})
    line = page(0).split("\n")[40]
    assert re.fullmatch(rf"\d+: {line}", recall(first=wrapped, search=line.split()[-1]))
    assert recall(first=wrapped) == wrapped


def test_what_cannot_be_returned_is_explained():
    assert "No result has that id" in recall(result_id="nothing")
    assert recall(search="zebra") == "No line matches."
    assert "fewer lines" in recall("head_tail", limit=5000)


def test_without_the_tool_no_id_is_shown():
    assert "recall id" not in "".join(results(sent(TokenSavingMiddleware(), history(12))))
