import pytest

from tests.replay import sample_logs as logs
from tests.replay.logs.reading import replies, results, texts
from tests.replay.sample_logs import lines, pretty
from tokenthrift.core.usage import Usage
from tokenthrift.replay.logs.files import LogReader

RUN = logs.turns(4, lines=3)


def turn(words, after=None):
    events = logs.claude_code([(words, [])], words)
    events[0]["parentUuid"] = after and after[-1]["uuid"]
    return events


def test_the_blocks_of_a_reply_are_regrouped(read):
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


def test_a_streamed_reply_counts_once_with_its_last_usage(read):
    def event(number, words, output, stop_reason):
        usage = {"input_tokens": 2, "cache_creation_input_tokens": 98, "output_tokens": output}
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": 90, "ephemeral_5m_input_tokens": 8}
        message = {"id": "m", "content": words, "usage": usage, "stop_reason": stop_reason}
        return {"type": "assistant", "uuid": f"u{number}", "message": message, "timestamp": 70}

    prompt = turn("A")[0] | {"timestamp": 10}
    [run], _ = read(lines([prompt, event(1, "It", 1, None), event(2, "It works.", 9, "end_turn")]))
    [reply] = run.replies
    assert (reply.usage, reply.is_partial, reply.at) == (Usage(100, 9, 0, 8, 90), False, 10)
    assert texts(run) == [logs.TASK, "It works."]


def test_replies_that_share_an_id_are_told_apart_by_their_usage(read):
    events = logs.claude_code(RUN)
    for message in (event["message"] for event in events if event["type"] == "assistant"):
        message |= {"id": "same", "usage": {"input_tokens": 100 + int(message["id"][3:])}}
    [run], problems = read(lines(events))
    assert ([reply.usage.input for reply in run.replies], problems) == ([*range(100, 105)], [])


def test_subagents_and_compactions_are_runs_of_their_own(read):
    main = logs.claude_code(RUN)
    side = logs.claude_code(RUN[-2:], "s", isSidechain=True, agentId="scout")
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    later = logs.claude_code(RUN[-3:], "c")
    later[0]["parentUuid"] = "b"
    runs, problems = read(lines([*main[:4], *side, *main[4:], boundary, *later]))
    assert (list(map(replies, runs)), problems) == ([5, 2, 3], [])
    assert runs[1].name.endswith("log.json:5 (scout)")


def test_parallel_subagents_with_no_names_stay_apart(read):
    one, other = (logs.claude_code(RUN, prefix, isSidechain=True) for prefix in "ab")
    runs, problems = read(lines(event for pair in zip(one, other, strict=True) for event in pair))
    assert ([len(results(run)) for run in runs], problems) == ([5, 5], [])


def test_a_rewind_leaves_a_branch_that_was_still_paid_for(read):
    first = turn("A")
    abandoned = turn("B", after=first)
    notice = [{"type": "attachment", "uuid": "n", "parentUuid": first[-1]["uuid"]}]
    log = [*first, *abandoned, *notice, *turn("C", after=notice), *turn("D", after=abandoned)]
    runs, _ = read(lines(log))
    assert [texts(run)[1::2] for run in runs] == [["A", "B"], ["A", "C"], ["A", "B", "D"]]
    assert list(map(replies, runs)) == [2, 1, 1]


def test_a_resumed_session_repeats_its_history_in_one_file_or_in_another(tmp_path):
    early, whole = logs.claude_code(RUN[:2]), logs.claude_code(RUN)
    (tmp_path / "a.jsonl").write_text(lines(early + early))
    (tmp_path / "b.jsonl").write_text(lines(whole))
    (tmp_path / "c.jsonl").write_text(lines(early))
    runs = list(LogReader([tmp_path], pytest.fail))
    assert [(replies(run), len(run.replies)) for run in runs] == [(2, 2), (3, 5)]


def test_the_calls_before_a_broken_line_still_count(read):
    [run], [problem] = read(lines(logs.claude_code(RUN)) + "{]\n")
    assert (replies(run), problem[0]) == (5, "error")
