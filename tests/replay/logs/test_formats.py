import json

import pytest

from tests.replay import sample_logs as logs
from tests.replay.logs.reading import blocks, replies, results
from tests.replay.sample_logs import FORMATS, lines, pretty

RUN = logs.turns(4, lines=3)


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


def test_a_block_that_is_not_counted_is_named_unless_it_is_an_image(read):
    log = logs.anthropic(RUN)
    log["messages"][2]["content"][0]["content"] += [{"type": "image"}, {"type": "Text"}] * 2
    _, problems = read(lines([log]))
    assert problems == [("warning", 1, "blocks of the type 'Text' are not counted")]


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


def test_a_log_with_no_tool_result_says_so(read):
    _, [problem] = read(pretty(logs.chat([("Run `ls` for me.", [])])))
    assert problem[0] == "warning"
    assert "no tool result" in problem[2]


@pytest.mark.parametrize(("label", "model"), [({}, "gpt-5.5"), ({"instance_id": "bug-7"}, "")])
def test_a_requests_model_counts_and_a_data_sets_label_does_not(read, label, model):
    [run], _ = read(pretty({"model": "gpt-5.5", "messages": logs.chat(RUN), **label}))
    assert {reply.model for reply in run.replies} == {model}
