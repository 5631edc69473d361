"""Damages valid logs one value at a time, for the seeded tests and the fuzzer."""

import json

from tests.replay import agent_logs as agents
from tests.replay import sample_logs as logs

_RUN = logs.turns(3, lines=1)[1:]
_TEXT_COMMAND = [
    {"role": "assistant", "content": "```bash\nls\n```"},
    {"role": "user", "content": ""},
]
_USAGE = {"input_tokens": 2000, "cache_read_input_tokens": 900, "output_tokens": 9}
_CODEX_EVENTS = [
    {"type": "token_count", "info": {"last_token_usage": _USAGE, "total_token_usage": _USAGE}},
    {"type": "thread_rolled_back", "num_turns": 1},
]
_PI_COMPACTION = {"type": "compaction", "summary": "So far.", "firstKeptEntryId": "e1"}
_CONDENSATION = {"kind": "Condensation", "id": "c", "source": "agent", "summary": "So far."}
SEEDS = [
    logs.chat(_RUN),
    logs.codex(_RUN) + [{"type": "event_msg", "payload": event} for event in _CODEX_EVENTS],
    [
        event | {"message": {**event["message"], "usage": _USAGE}, "timestamp": agents.iso(0)}
        for event in logs.claude_code(_RUN, isSidechain=False)
    ],
    [*agents.pi(_RUN), _PI_COMPACTION, agents.pi(_RUN)[-1] | {"parentId": "e2"}],
    [*agents.gemini_cli_lines(_RUN), {"$rewindTo": "g1"}],
    [*agents.openhands_sdk(_RUN)["history"], _CONDENSATION],
    *(write(_RUN) for write in (agents.openhands_actions, agents.cline, agents.requests)),
    *([write(_RUN)] for write in (agents.gemini_cli, agents.opencode, agents.openhands_sdk)),
    *([write(_RUN)] for write in (agents.otlp, agents.swe_agent, logs.gemini, logs.converse)),
    logs.messages_to_dict(logs.langchain(_RUN)),
    logs.dumpd(logs.langchain(_RUN)),
    *([write(_RUN)] for write in (logs.anthropic, logs.responses, logs.atif, logs.openhands)),
    [logs.mini_swe_agent(_RUN)],
    [{**logs.mini_swe_agent(_RUN), "messages": _TEXT_COMMAND * 2}],
]
_KEYS = """role type content input output name id call_id function_call tool_calls messages response
choices metrics extra is_sidechain isSidechain agentId parent_tool_use_id replacement_history status
subagent_trajectories object invalid_tool_calls text custom action arguments payload usage
model timestamp at tools parentId parentUuid subtype summary tokens kind
is_demo $set $rewindTo parts""".split()  # noqa: SIM905
_VALUES = [None, True, 0, 1.5, "", " ", "\0\ud800", [], {}, [None], [[]], [{}], {"a": {}}, ["a"]]
_VALUES += """user assistant tool system exit function agent compacted session_meta claude-code
response tool_use tool_result thinking text human ai constructor x_output x_call compact_boundary
agent_message session compaction gemini step-start ActionEvent Condensation""".split()  # noqa: SIM905


def _places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def mutate(values, chance):
    values = json.loads(json.dumps(values))
    places = list(_places(values))
    holder, key = chance.choice(places)
    donor, donor_key = chance.choice(places)
    new = json.loads(json.dumps(chance.choice([donor[donor_key], *chance.choices(_VALUES, k=2)])))
    change = chance.choice(["delete", "replace", "replace", "add"])
    if change == "delete":
        del holder[key]
    elif change == "replace":
        holder[key] = new
    elif isinstance(holder, dict):
        holder[chance.choice(_KEYS)] = new
    else:
        holder.insert(key, new)
    return values


def assert_well_formed(run):
    """What a provider demands of a request, and so what the compressor may rely on."""
    assert isinstance(run.system, str)
    assert run.messages[-1]["role"] == "assistant"
    assert len(run.replies) == sum(message["role"] == "assistant" for message in run.messages)
    for reply in run.replies:
        assert isinstance(reply.model, str)
        assert (
            not reply.usage
            or 0 <= reply.usage.cache_read + reply.usage.written <= reply.usage.input
        )
    due = []
    for message in run.messages:
        blocks = message["content"]
        assert blocks
        assert [block["tool_use_id"] for block in blocks if "tool_use_id" in block] == due
        due = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for block in blocks:
            assert isinstance(block.get("input", {}), dict)
            assert all(isinstance(block.get(key, ""), str) for key in ("text", "content", "name"))
