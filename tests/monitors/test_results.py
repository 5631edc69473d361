"""Results that differ are no loop, wherever the difference is."""

import json
import random
import uuid

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.messages.content import create_image_block

from tests.monitors.scripts import TASK, Step, recorded, sh, word
from tokenthrift.formats import read_entries
from tokenthrift.monitors import detect, replay_hints


def text(seed, lines):
    return "\n".join(f"{word(seed)} {word(n)} and some more words" for n in range(lines))


def uid(n):
    return str(uuid.UUID(int=random.Random(n).getrandbits(128)))


RESULTS = {
    "screenshot": lambda n: [create_image_block(base64=f"aa{n}aa", mime_type="image/png")],
    "caption": lambda n: ["Scrolled.", {"type": "image", "source": {"data": word(n)}}],
    "bytes": lambda n: [{"image": {"source": {"bytes": bytes([n])}}}],
    "json": lambda n: [{"type": "json", "json": {"id": n}}],
    "uuid": lambda n: f"job {uid(n)}",
    "uuid in a form": lambda n: json.dumps({"job": uid(n), "form": text(0, 40)}),
    "commit": lambda n: f"at {uid(n)[:8]}a",
    "snowflake": lambda n: json.dumps({"id": 1767225600000000000 + n}),
    "page": lambda n: text(100, 250) + text(n, 3) + text(101, 250),
    "huge page": lambda n: text(100, 1500) + text(n, 150) + text(101, 1500),
    "page in blocks": lambda n: [text(100, 1500), text(n, 150), text(101, 1500)],
}


def rules(messages):
    return [hint.rule for _, hint in replay_hints(read_entries(messages), max_tool_calls=250)]


def langchain(results):
    messages = [HumanMessage(TASK)]
    for result in results:
        messages.append(AIMessage("", tool_calls=[{"id": "a", "name": "next", "args": {}}]))
        messages.append(ToolMessage(result, tool_call_id="a"))
    return messages


def anthropic(results):
    messages = [{"role": "user", "content": TASK}]
    for result in results:
        call = {"type": "tool_use", "id": "a", "name": "next", "input": {}}
        answer = {"type": "tool_result", "tool_use_id": "a", "content": result}
        messages += [
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [answer]},
        ]
    return messages


def openai(results):
    return recorded([Step("next", {}, result) for result in results])


@pytest.mark.parametrize("form", [langchain, anthropic, openai])
@pytest.mark.parametrize("kind", RESULTS)
def test_new_results_are_progress_and_the_same_one_is_a_loop(form, kind):
    result = RESULTS[kind]
    assert rules(form(map(result, range(43)))) == []
    assert rules(form(result(1) for _ in range(43))) == ["repeated_attempts"]


@pytest.mark.parametrize(
    "step",
    [
        lambda n: sh("deploy", f"Error: job {uid(n)} was refused", 1),
        lambda n: sh("deploy", f"job {uid(n)} is gone", 3),
        lambda n: sh("deploy", f"Nothing to do. request_id={uid(n)}"),
        lambda n: sh("deploy", f"{text(1, 300)}\ntook {10**n} ms\n{text(2, 300)}"),
    ],
)
def test_an_incidental_id_or_clock_hides_no_loop(step):
    assert rules(recorded(map(step, range(5)))) == ["repeated_attempts"]


@pytest.mark.parametrize("take", ["next_job", "get_job"])
def test_a_queue_is_a_loop_only_if_its_job_stays_the_same(take):
    def queue(jobs):
        return recorded(s for n in jobs for s in (Step(take, {}, uid(n)), Step("ack", {}, "ok")))

    assert rules(queue(range(24))) == []
    assert "early_exit" not in rules(queue([1] * 24)) != []


@pytest.mark.parametrize("indent", ["", "    "])
def test_a_traceback_is_known_by_its_exception(indent):
    def crash(error):
        lines = ["Traceback (most recent call last):", '  File "x.py", line 3', "    go()", error]
        return sh("python x.py", "\n".join(indent + line for line in lines), 1)

    assert detect(recorded([crash("queue.Empty")] * 5))["repeated_attempts"].error == "queue.Empty"
    assert rules(recorded(crash(f"app.{word(n)}") for n in range(5))) == []
