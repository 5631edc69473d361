import pytest

from tests.replay import sample_logs as logs
from tests.replay.logs.reading import replies, results, texts
from tests.replay.sample_logs import lines

RUN = logs.turns(4, lines=3)


def item(**payload):
    return {"type": "response_item", "payload": payload}


def said(role, words):
    return item(type="message", role=role, content=[{"type": "input_text", "text": words}])


def script(id):
    return item(type="custom_tool_call", call_id=id, name="exec", input="tools.ls()")


def output(id):
    parts = [{"type": "input_text", "text": words} for words in ("Script completed", id)]
    return item(type="custom_tool_call_output", call_id=id, output=parts)


def count(tokens, time="2026-09-21T10:00:00Z"):
    info = {"last_token_usage": {"input_tokens": tokens}}
    info["total_token_usage"] = {"total_tokens": tokens}
    return {
        "type": "event_msg",
        "timestamp": time,
        "payload": {"type": "token_count", "info": info},
    }


META = {"type": "session_meta", "payload": {}}
TURN = [META, {"type": "turn_context", "payload": {"model": "gpt-5.5"}}, said("user", "Go.")]
THOUGHT = item(type="reasoning", summary=[], encrypted_content="x" * 900)
DONE = said("assistant", "Done.")


@pytest.mark.parametrize(
    "events",
    [
        [THOUGHT, script("a"), script("b"), output("a"), output("b"), count(10), DONE, count(20)],
        [script("a"), script("b"), count(10), output("a"), output("b"), count(10), DONE, count(20)],
        [script("a"), output("a"), script("b"), output("b"), count(10), DONE, count(20)],
        [count(10), script("a"), script("b"), output("a"), output("b"), count(20), DONE],
    ],
)
def test_usage_finds_its_call_wherever_it_is_logged(read, events):
    [run], problems = read(lines(TURN + events))
    assert [(one.model, one.usage.input) for one in run.replies] == [
        ("gpt-5.5", 10),
        ("gpt-5.5", 20),
    ]
    assert (results(run), problems) == (["Script completed\na", "Script completed\nb"], [])


def test_a_fork_repeats_usage_under_new_times(read):
    def history(time):
        return [*TURN, script("a"), output("a"), count(10, time)]

    fork = [META, *history("2026-09-22T10:00:00Z"), DONE, count(20)]
    runs, _ = read(lines(history("2026-09-21T10:00:00Z") + fork))
    assert list(map(replies, runs)) == [1, 1]


def test_a_rollback_undoes_the_users_own_turns(read):
    rollback = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    undone = [said("user", "Wrong."), said("user", "<environment_context>"), DONE]
    (before, after), _ = read(lines([*TURN, DONE, *undone, rollback, said("user", "Right."), DONE]))
    assert (replies(before), replies(after)) == (2, 1)
    assert texts(after) == ["Go.", "Done.", "Right.", "Done."]


def test_another_agents_message_is_input(read):
    news = item(type="agent_message", content=[{"type": "input_text", "text": "Found it."}])
    [run], _ = read(lines([*TURN, DONE, news, item(type="ghost_snapshot"), DONE]))
    assert (replies(run), texts(run)) == (2, ["Go.", "Done.", "Found it.", "Done."])


def test_a_call_may_be_interrupted(read):
    events = logs.codex(RUN)
    output = next(e for e in events if e["payload"].get("type") == "function_call_output")
    output["payload"] = {"role": "user", "content": "Stop."}
    [run], problems = read(lines(events))
    assert (replies(run), results(run)[0]) == (5, "")
    assert problems == [("warning", 6, "the call to 'read' has no result")]


def test_it_goes_on_from_its_compacted_history(read):
    history = [{"role": "user", "content": "So far."}, {"type": "compaction"}]
    compacted = {"type": "compacted", "payload": {"message": "", "replacement_history": history}}
    (before, after), _ = read(lines([*logs.codex(RUN), compacted, *logs.codex(RUN[-2:])[3:]]))
    assert (replies(before), replies(after), after.system) == (5, 2, logs.SYSTEM)
    assert texts(after)[0] == "So far."
