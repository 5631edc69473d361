import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from tests.replay import agent_logs as agents
from tests.replay import sample_logs as logs
from tests.replay.agent_logs import MODEL, START, WITH_USAGE, usage_of
from tests.replay.logs.reading import blocks, replies, results, texts
from tests.replay.sample_logs import lines, pretty
from tokenthrift.core.usage import Usage
from tokenthrift.replay.logs.files import LogReader

RUN = logs.turns(4, lines=3)
USAGES = list(map(usage_of, range(5)))


@pytest.mark.parametrize("name", WITH_USAGE)
def test_each_call_has_its_model_time_and_usage(read, name):
    [expected], _ = read(pretty(logs.chat(RUN)))
    [run], problems = read(WITH_USAGE[name](RUN))
    assert (run.messages, problems) == (expected.messages, [])
    assert [(reply.model, reply.at, reply.usage) for reply in run.replies] == [
        (MODEL, START + 60 * call, USAGES[call]) for call in range(5)
    ]


@pytest.mark.parametrize("name", sorted(WITH_USAGE.keys() - {"otlp"}))
def test_a_fork_is_billed_for_its_own_calls_only(tmp_path, name):
    for file, run in (("1.json", [*RUN[:2], ("Stop.", [])]), ("2.json", RUN), ("3.json", RUN)):
        (tmp_path / file).write_text(WITH_USAGE[name](run), encoding="utf-8")
    assert list(map(replies, LogReader([tmp_path], pytest.fail))) == [3, 3]


def test_spans_from_the_console_exporter(read, tmp_path):
    provider = TracerProvider()
    with (tmp_path / "spans").open("w") as file:
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=file)))
        tracer, calls = provider.get_tracer("agent"), list(agents.span_attributes(RUN))
        whole = calls[-1] | {"gen_ai.operation.name": "invoke_agent"}
        with tracer.start_as_current_span("invoke_agent", attributes=whole):
            for attributes in calls:
                tracer.start_span("chat", attributes=attributes).end()
    [run], problems = read((tmp_path / "spans").read_text())
    assert ([reply.usage for reply in run.replies], run.system, problems) == (
        USAGES,
        logs.SYSTEM,
        [],
    )


def test_spans_without_content_say_what_to_turn_on(read):
    span = {"start_time": agents.iso(0), "attributes": {"gen_ai.operation.name": "chat"}}
    _, [warning, _] = read(pretty(span))
    assert "capture of content" in warning[2]


def test_interleaved_requests_are_sorted_into_their_conversations(read):
    other = [(f"Other {words}", calls) for words, calls in RUN]
    pairs = zip(agents.requests(RUN), agents.requests(other), strict=True)
    runs, _ = read(lines(request for pair in pairs for request in pair))
    assert [[reply.usage for reply in run.replies] for run in runs] == [USAGES] * 2


def test_requests_whose_history_the_agent_trims_are_billed_once_each(read):
    log = agents.requests(RUN)
    for request in log[2:]:
        del request["request"]["messages"][2:4]
    runs, _ = read(lines(log))
    assert [one.usage for run in runs for one in run.replies if not one.is_repeat] == USAGES


def test_pi_branches_and_compacts(read):
    log = agents.pi(RUN)
    reply = {"role": "assistant", "content": agents.text("Anew.")}
    log += [
        {"type": "branch_summary", "id": "b", "parentId": "e4", "summary": "A dead end."},
        {"type": "message", "id": "c", "parentId": "b", "message": reply},
        {
            "type": "compaction",
            "id": "d",
            "parentId": "c",
            "summary": "So far.",
            "firstKeptEntryId": "e3",
        },
        {
            "type": "message",
            "id": "f",
            "parentId": "d",
            "message": {"role": "user", "content": "On."},
        },
        {"type": "message", "id": "g", "parentId": "f", "message": reply},
    ]
    (first, branch, compacted), problems = read(lines(log))
    assert (replies(first), replies(branch), replies(compacted), problems) == (5, 1, 1, [])
    assert texts(branch) == [logs.TASK, "Step 0.", "Step 1.", "A dead end.", "Anew."]
    assert texts(compacted) == ["So far.", "Step 1.", "A dead end.", "Anew.", "On.", "Anew."]


def test_gemini_cli_rewinds(read):
    log = agents.gemini_cli_lines(RUN)
    log += [{"$rewindTo": "g1"}, {"id": "new", "type": "gemini", "content": "Anew."}]
    (first, second), _ = read(lines(log))
    assert (replies(first), replies(second)) == (5, 1)
    assert texts(second) == [logs.TASK, "Step 0.", "Anew."]


def test_opencode_goes_on_from_its_summary(read):
    log = agents.opencode([RUN[0], ("So far.", []), *RUN[-2:]])
    log["messages"][2]["info"]["summary"] = True
    log["messages"].insert(2, {"info": {"role": "user"}, "parts": [{"type": "compaction"}]})
    log["messages"].insert(4, {"info": {"role": "user"}, "parts": agents.text("On.")})
    (before, after), _ = read(pretty(log))
    assert (replies(before), replies(after), texts(after)[:2]) == (2, 2, ["So far.", "On."])


def test_openhands_forgets_what_it_condenses(read):
    log = agents.openhands_sdk(RUN)
    condensed = {"forgotten_event_ids": ["e1", "e2"], "summary": "So far.", "summary_offset": 1}
    log["history"].insert(5, {"kind": "Condensation", "id": "c", "source": "agent", **condensed})
    (before, after), _ = read(lines([log]))
    assert (replies(before), replies(after)) == (2, 3)
    assert texts(after)[:2] == [f"{logs.TASK}\nSo far.", "Step 1."]


def test_openhands_saves_a_conversation_as_a_folder(tmp_path):
    log = agents.openhands_sdk(RUN)
    state = {"agent": {}, "stats": {"usage_to_metrics": {"agent": log["metrics"]}}}
    (tmp_path / "base_state.json").write_text(json.dumps(state))
    (tmp_path / "events").mkdir()
    for number, event in enumerate(log["history"]):
        (tmp_path / f"events/event-{number:05}-{event['id']}.json").write_text(json.dumps(event))
    [run] = LogReader([tmp_path], pytest.fail)
    assert [reply.usage for reply in run.replies] == USAGES


def test_swe_agent(read):
    [expected], _ = read(pretty(logs.chat(RUN)))
    [run], problems = read(pretty(agents.swe_agent(RUN)))
    assert (run.messages, problems) == (expected.messages, [])


def test_swe_agents_text_commands_and_worked_examples(read):
    step = [
        {"role": "assistant", "thought": "Look.", "action": "ls"},
        {"role": "user", "content": "a.py"},
    ]
    history = [{**message, "is_demo": True} for message in step] + step * 2
    [run], [problem] = read(pretty({"trajectory": [], "history": history}))
    assert (replies(run), results(run)) == (2, ["a.py"] * 2)
    assert "written as text" in problem[2]


def test_clines_xml_becomes_calls(read):
    log = agents.cline(RUN)
    log[1]["metrics"] = {"tokens": {"prompt": 9, "cached": 7000, "completion": 50}}
    [run], [problem] = read(pretty(log))
    calls = [call for _, calls in RUN for call in calls]
    assert [(use["name"], use["input"]) for use in blocks(run, "tool_use")] == [
        c[1:3] for c in calls
    ]
    assert results(run) == [f"[{tool} for 'it'] Result:\n{out}" for _, tool, _, out in calls]
    assert (run.replies[0].usage, run.replies[0].shows_cache) == (Usage(7009, 50), False)
    assert "written as text" in problem[2]


WHOLE = {"input_tokens": 1000, "output_tokens": 7}
OPENAIS_CACHE = {"cached_tokens": 900, "cache_write_tokens": 95}
CLAUDES_CACHE = {"cache_read_input_tokens": 900, "cache_creation_input_tokens": 95}


@pytest.mark.parametrize(
    "saved",
    [
        {"usage": {"input_tokens": 5, "output_tokens": 7, **CLAUDES_CACHE}},
        {
            "usage": {
                "prompt_tokens": 1000,
                "completion_tokens": 7,
                "prompt_tokens_details": OPENAIS_CACHE,
            }
        },
        {"usage": WHOLE | {"input_tokens_details": OPENAIS_CACHE}},
        {
            "usage_metadata": WHOLE
            | {"input_token_details": {"cache_read": 900, "cache_creation": 95}}
        },
    ],
)
def test_usage_saved_on_a_reply(read, saved):
    log = logs.chat(RUN)
    log[2] |= {**saved, "at": 12.5}
    [run], _ = read(pretty(log))
    assert (run.replies[0].usage, run.replies[0].at) == (Usage(1000, 7, 900, 95), 12.5)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"usage": {"input_tokens": -1}}, "'input_tokens' must be a number of tokens"),
        ({"usage": {"input_tokens": float("nan")}}, "'input_tokens' must be a number of tokens"),
        ({"at": "noon"}, "a time must be in ISO 8601 or in seconds"),
    ],
)
def test_a_wrong_count_or_time_is_named(read, saved, cause):
    log = logs.chat(RUN)
    log[2] |= saved
    _, [problem] = read(lines(log))
    assert problem[:2] == ("error", 3)
    assert cause in problem[2]
