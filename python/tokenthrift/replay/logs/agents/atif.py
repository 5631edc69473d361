"""Trajectories in ATIF, the format of the Harbor framework."""

from collections.abc import Iterator

from tokenthrift._core import count_tokens
from tokenthrift.formats.content import texts_of
from tokenthrift.replay.logs.draft import Draft, Message, Reply, said, tool_call, tool_result
from tokenthrift.replay.logs.faults import Warn, blaming, expect
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.usage import seconds, tokens, usage


def owns(document: Message) -> bool:
    return str(document.get("schema_version")).startswith("ATIF")


def read(document: Message, record: JsonValue, warn: Warn) -> Iterator[Draft]:
    steps, agent = expect(document["steps"], list, "'steps'"), document.get("agent") or {}
    # Converted from Claude Code, each block of a reply is a step, and only the first has metrics.
    is_split = agent.get("name") == "claude-code" and any(
        isinstance(step, dict) and step.get("metrics") for step in steps
    )
    main, side = (
        Draft(label, has_gaps=True, model=agent.get("model_name") or "")
        for label in ("", "subagent")
    )
    main.tools = agent.get("tool_definitions")
    replies: dict[str, Reply] = {}  # by the label of the draft, the one under way
    for number, step in enumerate(steps, 1):
        with blaming(line := record.line_of(step), f"step {number}"):
            extra = expect(step, dict, "it").get("extra") or {}
            draft = side if extra.get("is_sidechain") else main
            reply = replies.pop(draft.label, None)
            if step["source"] == "agent":
                goes_on = is_split and not step.get("metrics")
                reply = replies[draft.label] = reply if reply and goes_on else _reply(step)
                reply.thinking += count_tokens(step.get("reasoning_content") or "")
            message, results = _messages(step, extra)
            draft.add(line, message, reply)
            for result in results:
                draft.add(line, result)
    yield from (main, side)
    for nested in document.get("subagent_trajectories") or ():
        for draft in read(nested, record, warn):
            draft.label = "subagent"
            yield draft


def _reply(step: Message) -> Reply:
    metrics = step.get("metrics") or {}
    extra = metrics.get("extra") or {}
    used = usage(
        tokens(metrics, "prompt_tokens"),
        tokens(metrics, "cached_tokens"),
        tokens(extra, "cache_creation_input_tokens"),
        tokens(metrics, "completion_tokens"),
        tokens(extra.get("cache_creation"), "ephemeral_1h_input_tokens"),
    )
    at = seconds(step.get("timestamp"))
    return Reply("", step.get("model_name") or "", at, used, shows_cache="cached_tokens" in metrics)


def _messages(step: Message, extra: Message) -> tuple[Message, list[Message]]:
    calls = [
        tool_call(call["tool_call_id"], call["function_name"], call.get("arguments"))
        for call in step.get("tool_calls") or ()
    ]
    # The converter's stand-in for a reply that has no text.
    stand_ins = [f"Executed {call['name']} {call['id']}" for call in calls]
    texts = [text for text in texts_of(step.get("message")) if text and text not in stand_ins]
    role = "assistant" if step["source"] == "agent" else step["source"]
    outputs: dict[object, list[str]] = {call["id"]: [] for call in calls}
    for result in (step.get("observation") or {}).get("results") or ():
        # A terminal's screen follows all of a step's calls, and names none.
        call_id = result.get("source_call_id") or (calls[-1]["id"] if calls else None)
        outputs.setdefault(call_id, []).extend(texts_of(result.get("content")))
    failed = extra.get("tool_result_is_error")
    results = [
        tool_result(call_id, output, failed) if calls else said("user", output)
        for call_id, output in outputs.items()
        if step.get("observation")
    ]
    return said(role, [*texts, *calls]), results
