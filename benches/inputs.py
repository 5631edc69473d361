"""What is timed: real tool output, and the shapes that are hard on a compressor."""

import functools
import gzip
import json
import re
import sysconfig
from itertools import cycle, islice
from pathlib import Path

RUN_FILES: list[str] = []  # set from --runs


@functools.cache
def steps() -> list[tuple[str, dict, str]]:
    """Tool calls and their results: from recorded runs, or else from reading Python's library."""
    found = []
    for path in RUN_FILES:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for line in islice(lines, 0, None, 6):
                messages = json.loads(line)["messages"]
                calls = {
                    c["id"]: c["function"] for m in messages for c in m.get("tool_calls") or []
                }
                answers = [
                    (calls[m["tool_call_id"]], m["content"])
                    for m in messages
                    if m["role"] == "tool"
                ]
                found += [
                    (call["name"], json.loads(call["arguments"]), text)
                    for call, text in answers[:25]
                ]
    if RUN_FILES:
        return found
    for number, path in enumerate(sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))):
        lines = [f"{at}:{line}" for at, line in enumerate(path.read_text("utf-8").splitlines(), 1)]
        for pattern in ("^[0-9]+:class ", "raise ", "import "):
            hits = "\n".join(f"{path.name}:{line}" for line in lines if re.search(pattern, line))
            found.append(("bash", {"command": f"grep -Hn '{pattern}' {path.name}"}, hits))
        found.append(("read", {"path": path.name}, "\n".join(lines[: 40 + number % 9 * 30])))
    return found


@functools.cache
def runs() -> list[list[dict]]:
    """Whole runs in OpenAI's chat format."""
    found = []
    for path in RUN_FILES:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            found += [json.loads(line)["messages"] for line in lines]
    return found or [chat(calls) for calls in range(20, 80)]


def results(least: int, count: int = 200) -> list[str]:
    """Typical ASCII results that are longer than `least`."""
    texts = [text for _, _, text in steps() if len(text) > least and text.isascii()]
    return texts[:: max(1, len(texts) // count)][:count]


def repeated(text: str, chars: int) -> str:
    return (text * (chars // len(text) + 1))[:chars]


def joined(chars: int) -> str:
    return repeated("\n".join(results(200)), chars)


def fresh(text: str) -> str:
    """An equal string that nothing has hashed, encoded or remembered."""
    return text[:1] + text[1:]


CHINESE = "错误: 找不到配置文件 config.yaml, 请检查路径后重试。第 42 行有未定义的变量。\n"
SHAPES = {
    "tiny": lambda: ["ok: 3 passed in 0.2s"] * 200,
    "typical": lambda: results(200),
    "200 KB": lambda: [joined(200_000)],
    "50 MB": lambda: [joined(50_000_000)],
    "Chinese": lambda: [repeated(CHINESE, 200_000)],
    "emoji": lambda: [joined(200_000).replace("def ", "🎉 ")],
    "one line": lambda: [joined(200_000).replace("\n", " ")],
    "whitespace": lambda: [repeated(" \t\n  ", 200_000)],
    "deep JSON": lambda: ['{"a": [' * 20_000 + "1" + "]}" * 20_000],
}


def chat(calls: int, identical: bool = False) -> list[dict]:
    """A run in OpenAI's chat format, made of new objects."""
    source = [next(step for step in steps() if len(step[2]) > 2000)] if identical else steps()
    messages: list[dict] = [{"role": "user", "content": "Find the fault and fix it."}]
    for number, (name, args, text) in enumerate(islice(cycle(source), calls)):
        function = {"name": name, "arguments": json.dumps(args)}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": "Next step.", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": fresh(text)})
    return messages


def convert(messages: list[dict], form: str) -> list:
    """One message out for each message in."""
    if form == "LangChain":
        from langchain_core.messages import convert_to_messages

        converted = convert_to_messages(messages)
        for number, message in enumerate(converted):
            message.id = str(number)
        return converted
    return [message if form == "chat" else _convert(message, form) for message in messages]


def _convert(message: dict, form: str) -> dict:
    if message["role"] == "user":
        text = message["content"]
        shapes = {"Gemini": {"parts": [{"text": text}]}, "Converse": {"content": [{"text": text}]}}
        return {"role": "user", **shapes.get(form, {"content": text})}
    return (_result if message["role"] == "tool" else _reply)(message, form)


def _result(message: dict, form: str) -> dict:
    call_id, text = message["tool_call_id"], message["content"]
    if form == "Responses":
        return {"type": "function_call_output", "call_id": call_id, "output": text}
    if form == "Gemini":
        answer = {"id": call_id, "name": "tool", "response": {"output": text}}
        return {"role": "user", "parts": [{"function_response": answer}]}
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text}
    if form == "Converse":
        block = {"toolResult": {"toolUseId": call_id, "content": [{"text": text}]}}
    return {"role": "user", "content": [block]}


def _reply(message: dict, form: str) -> dict:
    [call], text = message["tool_calls"], message["content"]
    if form == "Responses":
        return {"type": "function_call", "call_id": call["id"], **call["function"]}
    name, args = call["function"]["name"], json.loads(call["function"]["arguments"])
    if form == "Gemini":
        use = {"function_call": {"id": call["id"], "name": name, "args": args}}
        return {"role": "model", "parts": [{"text": text}, use]}
    if form == "Converse":
        use = {"toolUse": {"toolUseId": call["id"], "name": name, "input": args}}
        return {"role": "assistant", "content": [{"text": text}, use]}
    use = {"type": "tool_use", "id": call["id"], "name": name, "input": args}
    return {"role": "assistant", "content": [{"type": "text", "text": text}, use]}
