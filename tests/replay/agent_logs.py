"""The made-up run of `sample_logs` as further agents would log it, each call with its usage."""

import json

from tests.replay.sample_logs import SYSTEM, TASK, chat, lines, pretty
from tokenthrift.core.usage import Usage

MODEL = "claude-opus-4-8"
START = 1_790_000_000


def usage_of(call):
    return Usage(input=5000 + 900 * call, output=40 + call, cache_read=4000 + 900 * call)


def iso(call):
    return f"2026-09-21T14:{13 + call}:20Z"  # START, and a minute for each call


def text(words):
    return [{"type": "text", "text": words}]


def pi(run):
    messages = [{"role": "user", "content": TASK}]
    for call, (words, calls) in enumerate(run):
        used = usage_of(call)
        counts = {"input": 1000, "cacheRead": used.cache_read, "output": used.output}
        uses = [{"type": "toolCall", "id": c[0], "name": c[1], "arguments": c[2]} for c in calls]
        reply = {"role": "assistant", "content": text(words) + uses, "usage": counts}
        messages.append(reply | {"model": MODEL, "timestamp": (START + 60 * call) * 1000})
        messages += [{"role": "toolResult", "toolCallId": c[0], "content": c[3]} for c in calls]
    entries = [
        {"type": "message", "id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "message": one}
        for n, one in enumerate(messages)
    ]
    return [{"type": "session", "version": 3, "id": "s", "cwd": "/billing"}, *entries]


def gemini_cli(run):
    messages = [{"id": "task", "type": "user", "content": [{"text": TASK}]}]
    for call, (words, calls) in enumerate(run):
        used = usage_of(call)
        counts = {"input": used.input, "cached": used.cache_read, "output": 40, "thoughts": call}
        uses = [
            {"id": id, "name": tool, "args": arguments}
            | {"result": [{"functionResponse": {"response": {"output": output}}}]}
            for id, tool, arguments, output in calls
        ]
        reply = {"id": f"g{call}", "type": "gemini", "content": words, "toolCalls": uses}
        messages.append(reply | {"tokens": counts, "model": MODEL, "timestamp": iso(call)})
    return {"sessionId": "s", "projectHash": "ab", "messages": messages}


def gemini_cli_lines(run):
    """It writes a message again whenever it adds to it."""
    events = [{"sessionId": "s", "projectHash": "ab"}]
    for message in gemini_cli(run)["messages"]:
        events += [message | {"toolCalls": [], "tokens": None}, {"$set": {"summary": ""}}, message]
    return events


def opencode(run):
    messages = [{"info": {"role": "user"}, "parts": text(TASK)}]
    for call, (words, calls) in enumerate(run):
        counts = {"input": 1000, "output": 40, "reasoning": call}
        counts["cache"] = {"read": usage_of(call).cache_read, "write": 0}
        uses = [
            {"type": "tool", "callID": id, "tool": tool}
            | {"state": {"status": "completed", "input": arguments, "output": output}}
            for id, tool, arguments, output in calls
        ]
        info = {
            "role": "assistant",
            "modelID": MODEL,
            "time": {"created": (START + 60 * call) * 1000},
        }
        end = {"type": "step-finish", "tokens": counts}
        messages.append({"info": info, "parts": [{"type": "step-start"}, *text(words), *uses, end]})
    return {"info": {"id": "s"}, "messages": messages}


def openhands_sdk(run):
    """A line of `output.jsonl`."""
    task = {"role": "user", "content": text(TASK)}
    events = [{"kind": "MessageEvent", "llm_message": task}]
    for call, (words, calls) in enumerate(run):
        shared = {"llm_response_id": f"r{call}", "timestamp": iso(call)}
        if not calls:
            reply = {"role": "assistant", "content": text(words)}
            events.append({"kind": "MessageEvent", "llm_message": reply, **shared})
        events += [
            {"kind": "ActionEvent", "tool_call_id": id, "tool_name": tool, **shared}
            | {"thought": text(words)[number:], "tool_call": {"arguments": json.dumps(arguments)}}
            for number, (id, tool, arguments, _) in enumerate(calls)
        ]
        events += [
            {
                "kind": "ObservationEvent",
                "tool_call_id": c[0],
                "observation": {"content": text(c[3])},
            }
            for c in calls
        ]
    usages = [
        {"response_id": f"r{call}", "model": MODEL, "prompt_tokens": used.input}
        | {"cache_read_tokens": used.cache_read, "completion_tokens": used.output}
        for call, used in enumerate(map(usage_of, range(len(run))))
    ]
    history = [{"id": f"e{n}", "source": "agent", **event} for n, event in enumerate(events)]
    return {"history": history, "metrics": {"token_usages": usages}}


def completion(call, message):
    used = usage_of(call)
    counts = {"prompt_tokens": used.input, "completion_tokens": used.output}
    counts["prompt_tokens_details"] = {"cached_tokens": used.cache_read}
    response = {"id": f"r{call}", "model": MODEL, "created": START + 60 * call, "usage": counts}
    return response | {"choices": [{"message": message}]}


def replies_in(messages):
    return [at for at, message in enumerate(messages) if message["role"] == "assistant"]


def requests(run):
    """A gateway's log of each request and its response."""
    messages = chat(run)
    return [
        {"request": {"messages": messages[:at]}, "response": completion(call, messages[at])}
        for call, at in enumerate(replies_in(messages))
    ]


def openhands_actions(run):
    """The older events. The last reply calls `finish`, which has no result."""
    events = [{"source": "user", "action": "message", "args": {"content": TASK}}]
    run = [(words, calls or [("end", "finish", {}, None)]) for words, calls in run]
    messages = chat(run)
    for call, (at, (_, calls)) in enumerate(zip(replies_in(messages), run, strict=True)):
        for id, tool, _, output in calls:
            made = {"tool_call_id": id, "model_response": completion(call, messages[at])}
            shared = {"source": "agent", "timestamp": iso(call), "tool_call_metadata": made}
            events.append({"action": tool, **shared})
            events += [{"observation": tool, "content": output, **shared}] * bool(output)
    return [{"id": number, **event} for number, event in enumerate(events)]


def span_attributes(run):
    history = [{"role": "user", "parts": [{"type": "text", "content": TASK}]}]
    for call, (words, calls) in enumerate(run):
        uses = [{"type": "tool_call", "id": c[0], "name": c[1], "arguments": c[2]} for c in calls]
        reply = {"role": "assistant", "parts": [{"type": "text", "content": words}, *uses]}
        yield {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": MODEL,
            "gen_ai.system_instructions": json.dumps([{"type": "text", "content": SYSTEM}]),
            "gen_ai.input.messages": json.dumps(history),
            "gen_ai.output.messages": json.dumps([reply]),
            "gen_ai.usage.input_tokens": usage_of(call).input,
            "gen_ai.usage.output_tokens": usage_of(call).output,
            "gen_ai.usage.cache_read.input_tokens": usage_of(call).cache_read,
        }
        answers = [{"type": "tool_call_response", "id": c[0], "response": c[3]} for c in calls]
        history += [reply, {"role": "tool", "parts": answers}]


def otlp(run):
    spans = [
        {
            "startTimeUnixNano": str((START + 60 * call) * 10**9),
            "attributes": [
                {"key": key, "value": {"intValue" if "usage" in key else "stringValue": str(value)}}
                for key, value in attributes.items()
            ],
        }
        for call, attributes in enumerate(span_attributes(run))
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}


def swe_agent(run):
    history = [
        {"tool_call_ids": [message.pop("tool_call_id")]} | message
        if message["role"] == "tool"
        else message
        for message in chat(run)
    ]
    return {"trajectory": [], "history": history}


def cline(run):
    """It makes one call a reply, in XML, and gets the result as text."""
    details = text("<environment_details>ACT MODE</environment_details>")
    messages = [{"role": "user", "content": text(TASK) + details}]
    for words, calls in run:
        for _, tool, arguments, output in calls:
            inner = "".join(f"<{name}>\n{value}\n</{name}>" for name, value in arguments.items())
            messages.append({"role": "assistant", "content": f"{words}<{tool}>{inner}</{tool}>"})
            result = text(f"[{tool} for 'it'] Result:") + text(output)
            messages.append({"role": "user", "content": result + details})
    return [*messages, {"role": "assistant", "content": run[-1][0]}]


WITH_USAGE = {
    "pi": lambda run: lines(pi(run)),
    "gemini cli": lambda run: pretty(gemini_cli(run)),
    "gemini cli lines": lambda run: lines(gemini_cli_lines(run)),
    "opencode": lambda run: pretty(opencode(run)),
    "openhands sdk": lambda run: lines([openhands_sdk(run)]),
    "openhands actions": lambda run: pretty(openhands_actions(run)),
    "requests": lambda run: lines(requests(run)),
    "otlp": lambda run: pretty(otlp(run)),
}
