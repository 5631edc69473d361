import pytest

from tests.monitors.scripts import (
    FAILING_MAKE,
    TASK,
    Step,
    edit,
    healthy,
    played,
    read,
    recorded,
    sh,
    word,
)
from tests.support.agent import sent
from tokenthrift import TokenSavingMiddleware
from tokenthrift.formats import read_entries
from tokenthrift.monitors import DEFAULT_EARLY_EXIT_TEXT, replay_hints


def test_a_stuck_run_is_nudged_once_from_call_40():
    stage = played([FAILING_MAKE] * 50, TokenSavingMiddleware())
    assert stage.hints() == [(40, "early_exit", DEFAULT_EARLY_EXIT_TEXT)]


def test_a_healthy_run_is_not_nudged():
    assert played(healthy(50, thought="Maybe."), TokenSavingMiddleware()).hints() == []


WAITING = {
    "a job, in Japanese": lambda n: Step("get_export", {"id": 7}, "処理中です。"),
    "an unknown tool": lambda n: Step("consulta", {"pedido": 7}, "Aún no está listo."),
    "an error that may pass": lambda n: Step("report", {"id": 7}, "Error: 503"),
    "a read that fails": lambda n: Step("get_report", {"id": 7}, "Error: pas encore prêt"),
    "a port": lambda n: sh("curl -f localhost:8080", "curl: (7) Verbindung abgelehnt", 7),
    "a script": lambda n: sh("./check_status.sh", "FEHLER: läuft noch", 1),
    "a rollout": lambda n: sh("kubectl get pod web", "Error from server (NotFound)", 1),
    "a log": lambda n: sh("tail -40 build.log", "linking the program\n" * 40),
    "a batch that fails": lambda n: sh(f"python load.py {word(n)}", "Error: no rows", 1),
    "a batch with a retry": lambda n: Step("invite", {"to": word(n // 2)}, "Error: no such user"),
    "a batch of searches": lambda n: sh(f"grep -rn {word(n)} src", code=1),
}
STUCK = {
    "an edit": lambda n: Step("edit_file", {"path": "a.py", "old": "x"}, "Error: no match"),
    "a query": lambda n: Step("run_sql", {"sql": "select x"}, "Error: no such column"),
    "a test": lambda n: sh("go test ./...", "--- FAIL: TestSum", 1),
    "a source file": lambda n: read("a.py"),
    "edits in vain": lambda n: FAILING_MAKE if n % 2 else edit("io.c", word(n)),
}


@pytest.mark.parametrize("kind", [*WAITING, *STUCK])
def test_a_loop_is_told_to_give_up_and_a_poll_or_a_batch_never(kind):
    steps = [(WAITING | STUCK)[kind](n)._replace(thought="Hmm, maybe now.") for n in range(90)]
    hints = replay_hints(read_entries(recorded(steps)), max_tool_calls=250)
    assert ("early_exit" in [hint.rule for _, hint in hints]) == (kind in STUCK)


def test_doubt_with_little_variety_is_nudged():
    def nudges(thought):
        script = [read(name, thought) for name in "abcdefg" + "cagbfde"]
        return played(script, TokenSavingMiddleware(early_exit_min_call_index=5)).rules()

    assert nudges("Hmm, I am not sure.") == [(13, "early_exit")]
    assert nudges("Reading.") == []


def test_each_user_turn_counts_its_own_calls_and_gets_its_own_nudge():
    turn = [FAILING_MAKE] * 12
    script = [*turn, "Again.", *turn[:9], "Once more.", *turn]
    stage = played(script, TokenSavingMiddleware(early_exit_min_call_index=10))
    assert [call for call, _ in stage.rules()] == [10, 33]


@pytest.mark.parametrize(
    ("signals", "is_nudged"),
    [
        ({"streak": 0.71}, True),
        ({"streak": 0.7}, False),
        ({"hedge": 0.61, "diversity": 0.51}, True),
        ({"hedge": 0.6, "diversity": 1}, False),
        ({"hedge": 1}, False),
        ({}, False),
    ],
)
def test_a_signals_fn_replaces_the_detectors(signals, is_nudged):
    seen = []
    saver = TokenSavingMiddleware(
        early_exit_min_call_index=7,
        early_exit_text="Stop.",
        signals_fn=lambda steps: seen.append(steps) or signals,
    )
    assert played([FAILING_MAKE] * 9, saver).hints() == [(7, "early_exit", "Stop.")] * is_nudged
    assert [step["action"] for step in seen[0]] == ["bash"] * 7


@pytest.mark.parametrize(
    "broken", [lambda steps: 1 / 0, lambda steps: None, lambda _: {"hedge": "x"}]
)
def test_a_broken_signals_fn_does_not_stop_compression(broken):
    saver = TokenSavingMiddleware(early_exit_min_call_index=1, signals_fn=broken)
    stage = played([Step("cat", {"n": n}, f"{n} " * 20_000) for n in range(8)], saver)
    assert saver.stats.errors == 8
    assert "chars truncated" in stage.requests[TASK][-1][2].text


def test_the_answer_does_not_depend_on_how_the_entries_arrive():
    messages = recorded([*healthy(9), "Next.", *healthy(14), *[FAILING_MAKE] * 9])

    def saver():
        return TokenSavingMiddleware(early_exit_min_call_index=20)

    def is_nudged(middleware, size):
        return sent(middleware, messages[:size])[-1].text == DEFAULT_EARLY_EXIT_TEXT

    kept, sizes = saver(), range(1, len(messages) + 1, 2)
    stepwise = [is_nudged(kept, size) for size in sizes]
    assert stepwise == [is_nudged(saver(), size) for size in sizes]
    assert sum(stepwise) == 4
