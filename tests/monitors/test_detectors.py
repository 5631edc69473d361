import json
import random

import pytest

from tests.monitors.scripts import (
    FAILING_MAKE,
    FAILING_TESTS,
    PASSING_TESTS,
    SUBMIT,
    Step,
    edit,
    healthy,
    read,
    recorded,
    sh,
    word,
)
from tokenthrift.formats import read_entries
from tokenthrift.monitors import build_steps_from_messages, detect, replay_hints

THRESHOLDS = {"streak": 0.7, "hedge": 0.6, "diversity": 0.5}
SEARCHES = ["grep -rn parse_date .", "grep -r parse_date", "rg parse_date", "rg -i parse_date src"]
THOUGHTS = [Step("think", {"thought": word(n)}) for n in range(4)]


def searches(outputs):
    return [sh(*pair, code=1) for pair in zip(SEARCHES, outputs, strict=True)]


def blind(between):
    return [s for n in range(4) for s in (*between(n), edit("io.c", word(n)), FAILING_MAKE)]


def musings(last=""):
    thoughts = [" ".join(word(10 * n + k) for k in range(5)) for n in range(12)]
    thoughts[6] += last
    return [read("a", "The parser first."), *(read(word(n), t) for n, t in enumerate(thoughts))]


CASES = {
    "repeated_attempts": (
        [FAILING_MAKE] * 4,
        [sh("make", f"error: {n} symbols are undefined", 2) for n in (9, 7, 4, 1)],
    ),
    "semantic_loop": (searches([""] * 4), searches(["a.py:1", "b.py:2", "c.py:3", "d.py:4"])),
    "cyclic_compression": (
        [edit("a.py", "x"), edit("a.py", "y")] * 3,
        [step for n in range(3) for step in (edit("a.py", word(n)), PASSING_TESTS)],
    ),
    "error_without_diagnosis": (blind(lambda n: []), blind(lambda n: [read(word(n))])),
    "idle_response": (THOUGHTS, [*THOUGHTS[:2], read("a"), *THOUGHTS[2:]]),
    "low_novelty_tail": (
        [read(name) for name in "abcdefg" + "cagbfd"],
        [read(name) for name in "abcdefg" + "cagxfd"],
    ),
    "late_sprawl": (
        healthy(16) + [read(name) for name in "abcdef"],
        healthy(4) + [read(name) for name in "abcdef"],
    ),
    "silent_topic_drift": (musings(), musings(" for the parser")),
    "claim_contradiction": (
        [FAILING_TESTS, read("a", "All tests pass.")],
        [FAILING_TESTS, read("a", "I will keep going until the tests pass.")],
    ),
    "verification_skip": ([edit("a.py"), SUBMIT], [edit("a.py"), PASSING_TESTS, SUBMIT]),
    "streak": ([FAILING_MAKE] * 6, [FAILING_MAKE] * 5),
    "hedge": (healthy(4, thought="Maybe this."), healthy(3, thought="Maybe this.") + healthy(3, 3)),
    "diversity": ([read(name) for name in "abc" * 3], [read(name) for name in "abc" * 2 + "ab"]),
}


def fires(finding):
    return finding.score == 1 or finding.score > THRESHOLDS.get(finding.rule, 1)


def fired(script, **options):
    messages = [*recorded(script), {"role": "assistant", "content": "Done."}]
    hints = replay_hints(read_entries(messages), **{"max_tool_calls": 250, **options})
    return [(call, hint.rule) for call, hint in hints]


def test_every_detector_has_a_case():
    assert detect(recorded(healthy(1))).keys() == CASES.keys()


@pytest.mark.parametrize("rule", CASES)
def test_a_detector_fires_on_its_case_and_not_on_a_near_miss(rule):
    case, near_miss = CASES[rule]
    assert fires(detect(recorded(case))[rule])
    assert not fires(detect(recorded(near_miss))[rule])


def test_a_finding_carries_its_evidence():
    finding = detect(recorded([FAILING_MAKE] * 30))["repeated_attempts"]
    assert (finding.times, finding.call) == (30, "make")
    assert finding.error == "io.c:4:1: error: 'fd' undeclared"


@pytest.mark.parametrize(
    "result",
    [
        lambda n: f"[2026-01-0{n}T10:00:0{n}Z] ready in {9**n}ms at 0x7f00{n}a3c",
        lambda n: json.dumps({"output": f"ok\n{n}.5s\n", "request_id": f"r{n}", "pid": n}),
        lambda n: f"took {9**n} ms\n" + "a long line of output\n" * 5000 + f"took {9**n} ms",
        lambda n: f"完成 🙂 \ud800 12:00:0{n}",
    ],
)
def test_clocks_and_ids_do_not_hide_a_loop(result):
    script = [Step("probe", {"host": "a"}, result(n)) for n in range(1, 5)]
    assert fired(script) == [(4, "repeated_attempts")]


def test_the_order_of_arguments_and_a_caption_do_not_hide_a_loop():
    script = [
        Step("bash", dict([("command", "make"), ("description", word(n))][:: (-1) ** n]), "ok")
        for n in range(4)
    ]
    assert fired(script) == [(4, "repeated_attempts")]


LOOK_ALIKES = {
    "polling with a pause": lambda n: sh("sleep 5; cat out.log", "epoch 1"),
    "polling a status": lambda n: Step("job", {"id": 1}, '{"state": "queued"}'),
    "polling with progress": lambda n: sh("cat progress", f"{n} of 30"),
    "polling a port": lambda n: sh("curl :80", "refused", 7) if n % 2 else sh("sleep 3"),
    "paging by offset": lambda n: Step("read_file", {"offset": n}, f"{word(n)}\n" * 200),
    "paging by cursor": lambda n: Step("next_page", {}, word(n)),
    "batch edits": lambda n: edit(f"{word(n)}.py"),
    "batch edits in a shell": lambda n: sh(f"sed -i s/a/b/ {word(n)}.py"),
    "batch calls": lambda n: Step("archive_order", {"order": word(n)}, "ok"),
    "batch searches": lambda n: sh(f"grep TODO {word(n)}.py", code=1),
    "batch by directory": lambda n: sh(f"cd {word(n)} && git pull", "Already up to date."),
    "edits with passing tests": lambda n: PASSING_TESTS if n % 2 else edit("a.py", word(n)),
    "reading about errors": lambda n: sh(f"cat {word(n)}.log", f"{word(n)}\nKeyError: 'a'"),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_healthy_repetition_is_left_alone(name):
    assert fired([LOOK_ALIKES[name](n) for n in range(30)]) == []


def test_a_poll_that_never_changes_is_flagged_in_the_end():
    assert fired([sh("sleep 5; cat out.log", "epoch 1")] * 45) == [(40, "repeated_attempts")]


def test_parallel_calls_are_one_attempt():
    assert fired([[FAILING_MAKE] * 8]) == []
    script = [[FAILING_MAKE, read(word(n))] for n in range(4)]
    assert fired(script) == [(4, "repeated_attempts")]


def test_a_user_turn_starts_the_counts_and_the_budget_again():
    assert fired([FAILING_MAKE] * 3 + ["Try again."] + [FAILING_MAKE] * 3) == []
    reads = [read(name) for name in "abcdef"]
    assert fired([*healthy(16), "Go on.", *reads], max_tool_calls=30) == []


def test_the_budget_counts_tool_calls_rather_than_model_calls():
    script = [healthy(16), *(read(name) for name in "abcdef")]
    assert fired(script, max_tool_calls=30) == [(7, "late_sprawl")]


@pytest.mark.parametrize(
    ("steps", "is_held"),
    [
        ([read("a")], False),
        ([edit("a.py")], True),
        ([sh("cat > a.py <<EOF\npytest\nEOF")], True),
        (
            [edit("a.py"), sh("cd app && python -m pytest -q | tail -3", "3 passed, 0 failed")],
            False,
        ),
        ([edit("a.py"), sh("pytest | tail -3", "2 failed, 1 passed")], True),
        ([edit("a.py"), Step("run_tests", {}, "ok")], False),
        ([edit("a.py"), Step("read_test_file", {}, "ok")], True),
        ([edit("a.py"), sh("echo pytest"), sh("grep -r pytest .")], True),
        ([edit("a.py"), FAILING_TESTS], True),
        ([edit("a.py"), PASSING_TESTS, edit("b.py")], True),
        ([sh("sed -i s/a/b/ a.py && cargo test", "ok")], False),
        ([sh("cargo test && sed -i s/a/b/ a.py", "ok")], True),
        ([Step("edit_file", {"path": "a.py"}, "Error: no such text")], False),
        ([Step("str_replace_editor", {"command": "view", "path": "a.py"}, "x")], False),
        ([edit("a.py"), "Now submit it."], True),
    ],
)
def test_what_counts_as_verified(steps, is_held):
    expected = [(len(steps) + 1, "verification_skip")] if is_held else []
    assert fired([*steps, SUBMIT]) == expected


def test_scores_stay_in_range_on_any_input():
    rng = random.Random(7)
    pieces = ["\0", "\ud800", "🙂", "é", "\n", "\\n", " ", "0", "12:00:01", "Error:", "exit code "]
    pieces += ["<<", "'", '"', ">", "/tmp", "sh -c ", "pytest", "running", "tests pass", "-"]

    def text():
        return "".join(rng.choices(pieces, k=rng.choice([0, 1, 3, 30, 9000])))

    def step():
        args = rng.choice([{"command": text()}, {text(): [text(), None, 1.5]}, text(), None])
        return Step(rng.choice(["bash", "edit", "submit", text()]), args, text(), text())

    for _ in range(40):
        pool = [step() for _ in range(3)]
        messages = recorded(rng.choices(pool, k=12), task=text())
        assert all(0 <= finding.score <= 1 for finding in detect(messages).values())
        for _, hint in replay_hints(read_entries(messages), max_tool_calls=5):
            assert hint.text.isprintable()
            assert len(hint.text) < 500


def test_arguments_that_hold_themselves_end():
    arguments = {}
    arguments["a"] = arguments["b"] = arguments["c"] = arguments
    call = {"type": "tool_use", "id": "1", "name": "x", "input": arguments}
    assert detect([{"role": "assistant", "content": [call]}])["streak"].score == 0


def test_steps_are_one_dict_a_tool_call():
    messages = recorded([[read("a", "Look."), sh("ls", "b")], "Thanks."])
    messages[3]["status"] = "error"
    first, second = build_steps_from_messages(messages)
    assert (first["step_index"], first["is_error"]) == (0, False)
    assert second == {
        "step_index": 1,
        "action": "bash",
        "action_input": {"command": "ls"},
        "thought": "Look.",
        "observation": "b\n[exit code 0]",
        "is_error": True,
    }
