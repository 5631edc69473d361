"""One made-up run, and the same run as each format and agent would log it."""

import json
import random

from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages, messages_to_dict

SYSTEM = "You fix bugs in a billing service."
TASK = "Invoices are rounded the wrong way. Find out why."


def source_file(seed, lines=90):
    pick = random.Random(seed).choice
    nouns = ("invoice", "ledger", "amount", "customer", "rate", "refund", "total")
    return "\n".join(
        f"def {pick(nouns)}_{seed}_{line}({pick(nouns)}): return {pick(nouns)} * {line}"
        for line in range(lines)
    )


def turns(count=12, lines=90):
    """Each is a reply's text and its (id, tool, arguments, result) calls. Every third has two."""
    made = []
    for turn in range(count):
        calls = [(f"a{turn}", "read", {"path": f"mod{turn}.py"}, source_file(turn, lines))]
        if turn % 3 == 2:
            quoted = source_file(turn - 2, lines).splitlines()[lines // 2]
            calls.append((f"b{turn}", "edit", {"old": quoted, "new": "é漢🙂"}, "edited"))
        made.append((f"Step {turn}.", calls))
    return [*made, ("It is fixed.", [])]


def chat(run):
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": TASK}]
    for text, calls in run:
        reply = {"role": "assistant", "content": text}
        if calls:
            reply["tool_calls"] = [
                {
                    "id": id,
                    "type": "function",
                    "function": {"name": tool, "arguments": json.dumps(arguments)},
                }
                for id, tool, arguments, _ in calls
            ]
        messages.append(reply)
        messages += [{"role": "tool", "tool_call_id": id, "content": out} for id, *_, out in calls]
    return messages


def _anthropic_turn(text, calls):
    blocks = [{"type": "text", "text": text}]
    blocks += [{"type": "tool_use", "id": c[0], "name": c[1], "input": c[2]} for c in calls]
    results = [
        {"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": out}]}
        for id, *_, out in calls
    ]
    return blocks, results


def anthropic(run):
    messages = [{"role": "user", "content": TASK}]
    for turn in run:
        blocks, results = _anthropic_turn(*turn)
        messages.append({"role": "assistant", "content": blocks})
        messages += [{"role": "user", "content": results[::-1]}] * bool(results)
    return {"model": "claude-sonnet-4-6", "system": SYSTEM, "messages": messages}


def responses(run):
    items = [{"role": "user", "content": [{"type": "input_text", "text": TASK}]}]
    for text, calls in run:
        content = [{"type": "output_text", "text": text}]
        items.append({"type": "message", "role": "assistant", "content": content})
        items += [
            {"type": "function_call", "call_id": id, "name": tool, "arguments": json.dumps(args)}
            for id, tool, args, _ in calls
        ]
        items += [{"type": "function_call_output", "call_id": c[0], "output": c[3]} for c in calls]
    return {"instructions": SYSTEM, "input": items}


def gemini(run):
    contents = [{"role": "user", "parts": [{"text": TASK}]}]
    for text, calls in run:
        uses = [{"functionCall": {"name": c[1], "args": c[2]}} for c in calls]
        answers = [
            {"functionResponse": {"name": c[1], "response": {"output": c[3]}}} for c in calls
        ]
        contents.append({"role": "model", "parts": [{"text": text}, *uses]})
        contents += [{"role": "user", "parts": answers}] * bool(calls)
    request = {"systemInstruction": {"parts": [{"text": SYSTEM}]}, "contents": contents[:-1]}
    return {"request": request, "response": {"candidates": [{"content": contents[-1]}]}}


def converse(run):
    messages = [{"role": "user", "content": [{"text": TASK}]}]
    for text, calls in run:
        uses = [{"toolUse": {"toolUseId": c[0], "name": c[1], "input": c[2]}} for c in calls]
        answers = [{"toolResult": {"toolUseId": c[0], "content": [{"text": c[3]}]}} for c in calls]
        messages.append({"role": "assistant", "content": [{"text": text}, *uses]})
        messages += [{"role": "user", "content": answers}] * bool(calls)
    request = {"system": [{"text": SYSTEM}], "messages": messages[:-1]}
    return {"request": request, "response": {"output": {"message": messages[-1]}}}


def codex(run):
    events = [{"type": "session_meta", "payload": {"base_instructions": {"text": SYSTEM}}}]
    for item in responses(run)["input"]:
        events.append({"type": "response_item", "payload": item})
        events.append({"type": "event_msg", "payload": {"type": "token_count"}})
    return events


def claude_code(run, prefix="", **marks):
    """Its log has no system prompt."""
    messages = [{"role": "user", "content": TASK}]
    for number, turn in enumerate(run):
        blocks, results = _anthropic_turn(*turn)
        for block in blocks:
            messages.append({"role": "assistant", "id": f"{prefix}msg{number}", "content": [block]})
            if block["type"] == "tool_use":
                messages.append({"role": "user", "content": [results.pop(0)]})
    return [
        {
            "type": message["role"],
            "uuid": f"{prefix}{number}",
            "parentUuid": f"{prefix}{number - 1}" if number else None,
            "message": message,
            **marks,
        }
        for number, message in enumerate(messages)
    ]


def atif(run):
    steps = [{"source": "system", "message": SYSTEM}, {"source": "user", "message": TASK}]
    for text, calls in run:
        tool_calls = [
            {"tool_call_id": c[0], "function_name": c[1], "arguments": c[2]} for c in calls
        ]
        results = [{"source_call_id": id, "content": out} for id, *_, out in calls]
        step = {"source": "agent", "message": text, "tool_calls": tool_calls}
        steps.append({**step, "observation": {"results": results}})
    return {"schema_version": "ATIF-v1.6", "agent": {"name": "any"}, "steps": steps}


def mini_swe_agent(run):
    messages = [*chat(run), {"role": "exit", "content": "the patch"}]
    return {"info": {}, "messages": messages, "trajectory_format": "mini-swe-agent-1.1"}


def openhands(run):
    *messages, reply = chat(run)
    return {"messages": messages, "response": {"choices": [{"message": reply}]}, "kwargs": {}}


def langchain(run):
    return convert_to_messages(chat(run))


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def pretty(value):
    return json.dumps(value, indent=1, ensure_ascii=False)


FORMATS = {
    "chat list": lambda run: pretty(chat(run)),
    "chat run a line": lambda run: lines([{"messages": chat(run)}]),
    "chat list a line": lambda run: lines([chat(run)]),
    "chat message a line": lambda run: lines(chat(run)),
    "list of runs": lambda run: pretty([{"messages": chat(run)}]),
    "list of lists": lambda run: pretty([chat(run)]),
    "batch request": lambda run: lines([{"body": {"messages": chat(run)}}]),
    "anthropic": lambda run: pretty(anthropic(run)),
    "responses": lambda run: pretty(responses(run)),
    "gemini": lambda run: pretty(gemini(run)),
    "converse": lambda run: pretty(converse(run)),
    "langchain dumpd": lambda run: pretty(dumpd(langchain(run))),
    "langchain messages_to_dict": lambda run: pretty(messages_to_dict(langchain(run))),
    "langchain model_dump": lambda run: lines(message.model_dump() for message in langchain(run)),
    "langgraph state": lambda run: pretty({"values": {"messages": dumpd(langchain(run))}}),
    "codex": lambda run: lines(codex(run)),
    "atif": lambda run: pretty(atif(run)),
    "mini-swe-agent": lambda run: pretty(mini_swe_agent(run)),
    "openhands": lambda run: pretty(openhands(run)),
}
