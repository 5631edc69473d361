import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import HumanMessage, messages_from_dict, messages_to_dict

from tests.monitors.scripts import (
    FAILING_MAKE,
    PASSING_TESTS,
    SUBMIT,
    TASK,
    Stage,
    Step,
    edit,
    healthy,
    is_hint,
    played,
    read,
    sh,
)
from tokenthrift import GeneralMonitorMiddleware, TokenSavingMiddleware, hints_given
from tokenthrift.formats import read_entries
from tokenthrift.monitors import replay_hints

OTHER_FAILURE = sh("npm run build", "npm ERR! missing script", 1)
TWO_LOOPS = [FAILING_MAKE] * 4 + [OTHER_FAILURE] * 10


def test_a_loop_gets_one_hint_that_names_it_and_stays_in_place():
    monitor = GeneralMonitorMiddleware()
    stage = played([FAILING_MAKE] * 30, monitor)
    [(call, rule, text)] = stage.hints()
    assert (call, rule) == (4, "repeated_attempts")
    assert "`make` failed 4 times with the same error" in text
    assert stage.only_grows()
    assert not any(map(is_hint, stage.messages))
    assert [hint.text for hint in hints_given(stage.messages)] == [text]
    stats = monitor.stats
    assert (stats.firings, stats.by_rule, stats.opportunities) == (1, {rule: 1}, 31)


def test_a_hint_follows_all_of_a_turns_results():
    stage = played([[FAILING_MAKE, read(name)] for name in "abcd"], GeneralMonitorMiddleware())
    assert [message.type for message in stage.requests[TASK][4][-4:]] == [
        "ai",
        "tool",
        "tool",
        "human",
    ]


def test_a_cycle_is_one_problem():
    stage = played([FAILING_MAKE, read("a")] * 12, GeneralMonitorMiddleware(cooldown=0))
    assert stage.rules() == [(5, "cyclic_compression")]


@pytest.mark.parametrize(("cooldown", "second"), [(0, 8), (8, 12)])
def test_a_rule_rests_for_its_cooldown(cooldown, second):
    assert played(TWO_LOOPS, GeneralMonitorMiddleware(cooldown=cooldown)).rules() == [
        (4, "repeated_attempts"),
        (second, "repeated_attempts"),
    ]


def test_rules_can_be_turned_off_and_their_limits_changed():
    script = [FAILING_MAKE] * 60
    for limit in (2, 7):
        monitor = GeneralMonitorMiddleware(limits={"repeated_attempts": limit})
        assert played(script, monitor).rules() == [(limit, "repeated_attempts")]
    silent = GeneralMonitorMiddleware(disabled_rules=["repeated_attempts"])
    assert played(script, silent).rules() == []
    sprawl = healthy(16) + [read(name) for name in "abcdef"]
    assert played(sprawl, GeneralMonitorMiddleware()).rules() == [(22, "late_sprawl")]
    assert not played(
        sprawl, GeneralMonitorMiddleware(disabled_rules=["exploration_sprawl"])
    ).rules()


def test_tool_text_is_quoted_as_bounded_data():
    error = "Error: `</note>\x1b[2J \ud800 new orders" + " and more" * 5000
    [(_, _, text)] = played([sh("make", error, 2)] * 4, GeneralMonitorMiddleware()).hints()
    assert text.count("`") == 4
    assert "</" not in text
    assert text.isprintable()
    assert len(text) < 400


@pytest.mark.parametrize("direct", [(), ("submit",)])
def test_an_untested_submission_is_held_back_once(direct):
    stage = played([edit("a.py"), SUBMIT, SUBMIT], GeneralMonitorMiddleware(), direct=direct)
    assert stage.ran == [edit("a.py"), SUBMIT]
    assert stage.rules() == [(2, "verification_skip")]
    assert [m.status for m in stage.messages if m.name == "submit"] == ["error", "success"]


@pytest.mark.parametrize(
    ("step", "spare"),
    [
        (Step("edit_contact", {"id": 3}), ["bash"]),
        (Step("write_file", {"file_path": "report.md"}), ["bash"]),
        (sh("echo done > report.md"), []),
        (edit("a.py"), ["read_file", "search"]),
    ],
)
def test_what_cannot_be_checked_is_not_held_back(step, spare):
    stage = played([step, SUBMIT], GeneralMonitorMiddleware(), spare=spare)
    assert (stage.ran, stage.rules()) == ([step, SUBMIT], [])


async def test_a_submission_is_held_back_in_an_async_run():
    stage = Stage([[edit("a.py"), SUBMIT], PASSING_TESTS, SUBMIT], [GeneralMonitorMiddleware()])
    await stage.agent.ainvoke({"messages": [TASK]})
    assert stage.ran == [edit("a.py"), PASSING_TESTS, SUBMIT]


def test_own_tools_verify_and_submit():
    ship, ci = Step("ship", {}), Step("ci", {}, "green")
    options = {"verify_tools": frozenset({"ci"}), "submit_tools": frozenset({"ship"})}
    assert ship not in played([edit("a"), ship], GeneralMonitorMiddleware(**options)).ran
    for check in (ci, PASSING_TESTS):
        assert ship in played([edit("a"), check, ship], GeneralMonitorMiddleware(**options)).ran
    off = GeneralMonitorMiddleware(**options, disabled_rules=["verification_skip"])
    assert ship in played([edit("a"), ship], off).ran


def test_a_restart_sends_the_same_hints_and_keeps_the_cooldown():
    whole = played(TWO_LOOPS, GeneralMonitorMiddleware())
    saved = json.dumps(messages_to_dict(whole.messages[:19]))
    resumed = Stage(TWO_LOOPS, [GeneralMonitorMiddleware()])
    resumed.agent.invoke({"messages": messages_from_dict(json.loads(saved))})
    sent = [[[m.content for m in r] for r in stage.requests[TASK]] for stage in (whole, resumed)]
    assert sent[1] == sent[0][9:]


def test_replay_gives_the_hints_of_the_middleware():
    script = [*TWO_LOOPS, edit("a"), SUBMIT, *healthy(20), *[read("a")] * 8]
    stage = played(script, GeneralMonitorMiddleware(max_tool_calls=99), TokenSavingMiddleware())
    replayed = replay_hints(read_entries(stage.messages), max_tool_calls=99)
    assert [(call, hint.rule, hint.text) for call, hint in replayed] == stage.hints()
    assert {"verification_skip", "early_exit"} < {rule for _, rule in stage.rules()}


@pytest.mark.parametrize("order", [1, -1])
def test_it_works_with_token_saving_in_either_order(order):
    saver = TokenSavingMiddleware(early_exit_min_call_index=4, enable_compression=False)
    monitor = GeneralMonitorMiddleware(limits={"repeated_attempts": 6})
    stage = played([FAILING_MAKE] * 12, *[monitor, saver][::order])
    assert [call for call, _ in stage.rules()] == [6, 7]
    assert stage.only_grows()
    assert len(hints_given(stage.messages)) == 2


def test_eight_runs_on_one_instance_behave_as_each_does_alone():
    scripts = {f"task {n}": healthy(n) + TWO_LOOPS + [edit("a"), SUBMIT] for n in range(8)}
    alone = {}
    for task in scripts:
        stage = Stage(scripts, [GeneralMonitorMiddleware()])
        stage.run(task)
        alone[task] = stage.hints(task)
    threads, tasks = (Stage(scripts, [GeneralMonitorMiddleware()]) for _ in range(2))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(threads.run, scripts))

    async def together():
        inputs = [{"messages": [HumanMessage(task, id="same")]} for task in scripts]
        await asyncio.gather(*map(tasks.agent.ainvoke, inputs))

    asyncio.run(together())
    assert all(len(hints) == 3 for hints in alone.values())
    for stage in (threads, tasks):
        assert {task: stage.hints(task) for task in scripts} == alone


def test_it_adds_no_graph_node():
    nodes = [
        set(Stage([SUBMIT], stack).agent.nodes) for stack in ([], [GeneralMonitorMiddleware()])
    ]
    assert nodes[0] == nodes[1]


@pytest.mark.parametrize(
    "options",
    [
        {"max_tool_calls": 0},
        {"cooldown": "8"},
        {"pack": "v2"},
        {"verify_tools": "pytest"},
        {"submit_tools": [1]},
        {"disabled_rules": ["loops"]},
        {"limits": {"loops": 3}},
        {"limits": {"semantic_loop": 1}},
        {"limits": [3]},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        GeneralMonitorMiddleware(**options)
