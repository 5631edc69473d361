import json

import pytest

from tests.replay import sample_logs as logs
from tests.replay.sample_logs import FORMATS, lines, pretty

RUN = logs.turns(4, lines=3)


def blocks(run, kind):
    return [b for message in run.messages for b in message["content"] if b["type"] == kind]


def results(run):
    return [block["content"] for block in blocks(run, "tool_result")]


def replies(run):
    return sum(message["role"] == "assistant" for message in run.messages)


def test_a_run_becomes_an_anthropic_request(read):
    [run], problems = read(
        pretty(logs.chat([("Look.", [("x", "ls", {"a": 1}, "out")]), ("Ok", [])]))
    )
    call = {"type": "tool_use", "id": "call_1", "name": "ls", "input": {"a": 1}}
    result = {"type": "tool_result", "tool_use_id": "call_1", "content": "out"}
    assert (run.system, problems) == (logs.SYSTEM, [])
    assert run.messages == [
        {"role": "user", "content": [{"type": "text", "text": logs.TASK}]},
        {"role": "assistant", "content": [{"type": "text", "text": "Look."}, call]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": [{"type": "text", "text": "Ok"}]},
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_run(read, name):
    [expected], _ = read(pretty(logs.chat(RUN)))
    [run], problems = read(FORMATS[name](RUN))
    assert (run.system, run.messages, problems) == (expected.system, expected.messages, [])


@pytest.mark.parametrize(
    "name", sorted(FORMATS.keys() - {"chat message a line", "langchain model_dump"})
)
def test_logs_joined_end_to_end_stay_apart(read, name):
    runs, problems = read("\ufeff".join([FORMATS[name](RUN)] * 2))
    assert ([replies(run) for run in runs], problems) == ([5, 5], [])


def test_claude_code_regroups_the_blocks_of_a_reply(read):
    [expected], _ = read(pretty(logs.chat(RUN)))
    events = logs.claude_code(RUN)
    notice = {"role": "assistant", "model": "<synthetic>", "content": "API error"}
    events[5:5] = [
        {"type": "ai-title", "sessionId": "s"},
        {"type": "a-later-release"},
        {"type": "assistant", "uuid": "n", "message": notice},
        events[2],
    ]
    [run], problems = read(lines([{"type": "summary", "leafUuid": "x"}, *events]))
    assert (run.messages, problems) == (expected.messages, [])


def test_claude_code_subagents_and_compactions_are_runs_of_their_own(read):
    main = logs.claude_code(RUN)
    side = logs.claude_code(RUN[-2:], "s", isSidechain=True, agentId="scout")
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    later = logs.claude_code(RUN[-3:], "c")
    later[0]["parentUuid"] = "b"
    runs, problems = read(lines([*main[:4], *side, *main[4:], boundary, *later]))
    assert ([replies(run) for run in runs], problems) == ([5, 2, 3], [])
    assert runs[1].name.endswith("log.json:5 (scout)")


def test_claude_code_drops_the_branch_that_a_rewind_abandons(read):
    first, abandoned, kept = (logs.claude_code([(text, [])], text) for text in "ABC")
    abandoned[0]["parentUuid"] = kept[0]["parentUuid"] = first[-1]["uuid"]
    [run], _ = read(lines([*first, *abandoned, *kept]))
    assert [block["text"] for block in blocks(run, "text")] == [logs.TASK, "A", logs.TASK, "C"]


def test_an_agents_own_log_may_hold_an_interrupted_call(read):
    events = logs.codex(RUN)
    output = next(e for e in events if e["payload"].get("type") == "function_call_output")
    output["payload"] = {"role": "user", "content": "Stop."}
    [run], problems = read(lines(events))
    assert (replies(run), results(run)[0]) == (5, "")
    assert problems == [("warning", 8, "the call to 'read' has no result")]


def test_a_block_that_is_not_counted_is_named_unless_it_is_an_image(read):
    log = logs.anthropic(RUN)
    log["messages"][2]["content"][0]["content"] += [{"type": "image"}, {"type": "Text"}] * 2
    _, problems = read(lines([log]))
    assert problems == [("warning", 1, "blocks of the type 'Text' are not counted")]


def test_codex_goes_on_from_its_compacted_history(read):
    history = [{"role": "user", "content": "So far."}, {"type": "compaction"}]
    compacted = {"type": "compacted", "payload": {"message": "", "replacement_history": history}}
    (before, after), _ = read(lines([*logs.codex(RUN), compacted, *logs.codex(RUN[-2:])[3:]]))
    assert (replies(before), replies(after), after.system) == (5, 2, logs.SYSTEM)
    assert blocks(after, "text")[0]["text"] == "So far."


def test_atif_from_claude_code_joins_the_steps_of_one_call(read):
    log = logs.atif(
        [("Executed ls a", [("a", "ls", {}, "1")]), ("", [("b", "ls", {}, "2")]), *RUN[-1:]]
    )
    log["agent"]["name"] = "claude-code"
    log["steps"][2]["metrics"] = log["steps"][4]["metrics"] = {"prompt_tokens": 9}
    [run], _ = read(pretty(log))
    assert [block["type"] for block in run.messages[1]["content"]] == ["tool_use", "tool_use"]
    assert (replies(run), results(run)) == (2, ["1", "2"])


def test_atif_gives_a_terminals_screen_to_the_last_call(read):
    log = logs.atif(RUN[2:])
    log["steps"][2]["observation"] = {"results": [{"content": [{"type": "text", "text": "$ ls"}]}]}
    [run], problems = read(pretty(log))
    assert (results(run)[:2], problems) == (["", "$ ls"], [])


def test_mini_swe_agents_text_commands_become_calls(read):
    said = [("user", "Fix it."), ("assistant", "Look.\n```bash\nls -l\n```"), ("user", "a.py")]
    said += [("assistant", "No command."), ("user", "Bad format.")]
    said += [("assistant", "```bash\nsubmit\n```"), ("exit", "patch")]
    messages = [{"role": role, "content": text} for role, text in said]
    [run], [problem] = read(pretty({"messages": messages, "trajectory_format": "mini-swe-agent-1"}))
    assert [block["input"]["command"] for block in blocks(run, "tool_use")] == ["ls -l", "submit"]
    assert results(run) == ["a.py"]
    assert "written as text" in problem[2]


def test_the_records_of_a_runs_requests_count_once(read):
    messages = logs.chat(RUN)
    ends = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    requests = [{"model": "m", "messages": messages[:end]} for end in ends[1:]]
    runs, problems = read(lines(requests * 2))
    assert ([replies(run) for run in runs], problems) == ([4, 4], [])


@pytest.mark.parametrize("content", [{"rows": [1]}, [{"id": 1}], [1, 2], 42, False])
def test_a_result_saved_as_data_counts_as_its_json(read, content):
    turns = [("", [("a", "query", {}, content)]), ("Ok", [])]
    anthropic = logs.anthropic(turns)
    anthropic["messages"][2]["content"][0]["content"] = content
    runs, _ = read(lines([logs.chat(turns), logs.responses(turns), anthropic]))
    assert list(map(results, runs)) == [[json.dumps(content)]] * 3


def test_calls_that_share_an_id_are_answered_in_order(read):
    calls = [("same", "ls", {}, "1"), ("same", "ls", {}, "2")]
    [run], problems = read(pretty(logs.chat([("", calls), ("", calls), ("Ok", [])])))
    assert (results(run), problems) == (["1", "2", "1", "2"], [])


def test_legacy_function_calls_and_arguments_that_are_not_json(read):
    call = {"role": "assistant", "function_call": {"name": "patch", "arguments": "*** Begin"}}
    result = {"role": "function", "name": "patch", "content": "applied"}
    [run], _ = read(pretty([call, result, {"role": "assistant", "content": "Ok"}]))
    assert (blocks(run, "tool_use")[0]["input"], results(run)) == (
        {"input": "*** Begin"},
        ["applied"],
    )
