"""Gemini's generateContent, as the SDK's objects, as its dicts, and in the REST spelling."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.core.patch import IMAGE_NOTE, Note
from tokenthrift.core.prompt import REPLY, RESULT, USER, Entry, Path, Prompt, ToolCall
from tokenthrift.core.usage import Usage
from tokenthrift.formats import content
from tokenthrift.formats.base import Arguments, SdkFormat, count
from tokenthrift.formats.preamble import preamble_of
from tokenthrift.formats.values import as_json, fields, listed, put, replaced, without


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


def _key(holder: Any, name: str) -> str:
    """The spelling of a field that this holder uses."""
    return name if fields(holder).get(name) is not None else _camel(name)


def _get(holder: Any, name: str) -> Any:
    return fields(holder).get(_key(holder, name))


class Gemini(SdkFormat):
    name = "Gemini"
    messages_key = "contents"
    blocks_key = "parts"

    def owns_message(self, found: Mapping[str, Any]) -> bool:
        return "parts" in found

    def owns_request(self, request: Arguments) -> bool:
        return "contents" in request

    def read(self, request: Arguments) -> Prompt:
        config = request.get("config") or request
        system = _get(config, "system_instruction")
        texts = content.texts_of(fields(system).get("parts") or listed(system) or [system])
        tools = [
            _declared(declaration)
            for tool in listed(fields(config).get("tools"))
            for declaration in _get(tool, "function_declarations") or [tool]
        ]
        return Prompt(
            request["contents"],
            str(request.get("model") or ""),
            preamble_of(texts, tools),
            cache="automatic",
        )

    def entries(self, message: object, position: int) -> Sequence[Entry]:
        found = fields(message)
        parts: list[tuple[Any, Path]]
        if "parts" in found or found.keys() == {"role"}:
            parts = [(part, ("parts", at)) for at, part in enumerate(listed(found.get("parts")))]
        elif "role" in found:
            raise self.unknown_shape(message)
        else:  # the SDK takes parts without a turn around them, singly or in a list
            parts = [(part, (at,)) for at, part in enumerate(listed(message))] or [(message, ())]
        is_reply = found.get("role") == "model" or any(_get(it, "function_call") for it, _ in parts)
        own = Entry(REPLY if is_reply else USER, position)
        results, inline, calls = [], [], []
        for part, path in parts:
            text = part if isinstance(part, str) else fields(part).get("text")
            if _get(part, "function_response"):
                results.append(_result(part, position, path))
            elif _get(part, "code_execution_result") or _get(part, "tool_response"):
                inline.append(_inline_result(part, position, path))
            elif call := fields(_get(part, "function_call")):
                calls.append(ToolCall(call.get("id") or "", call["name"], call.get("args")))
            elif fields(part).get("thought"):
                content.add_thinking(own, text, None, is_signed=False)
            elif isinstance(text, str):
                content.add_text(own, text, (*path, "text"))
            elif _is_media(part):
                content.add_media(own, part, content.IMAGE_TOKENS)
            else:
                content.add_other(own, part, "untyped")
        own.calls = calls
        return results if results and len(results) == len(parts) else [*results, own, *inline]

    def without_images(self, message: Any, paths: Sequence[Path]) -> Any:
        """A response's parts cannot hold text, so the note goes among its fields."""
        for path in {path[:-2] for path in paths}:
            answer = message
            for key in path:
                answer = answer[key] if isinstance(key, int) else fields(answer)[key]
            response = {**fields(fields(answer).get("response")), "left_out": IMAGE_NOTE}
            message = put(message, path, replaced(without(answer, "parts"), "response", response))
        return message

    def user_message(self, note: Note) -> Any:
        return {"role": "user", "parts": [{"text": note.text}]}

    def usage(self, reply: object) -> Usage | None:
        if not (usage := _get(reply, "usage_metadata")):
            return None
        size, said, thought, read = (
            count(usage, _key(usage, f"{kind}_token_count"))
            for kind in ("prompt", "candidates", "thoughts", "cached_content")
        )
        return Usage(size, said + thought, read)


def _declared(tool: Any) -> Any:
    """The SDK also takes a function, or a live MCP session, and declares that by itself."""
    if isinstance(tool, dict) or hasattr(tool, "model_dump"):
        return tool
    return {"name": getattr(tool, "__name__", ""), "description": tool.__doc__}


def _is_media(part: Any) -> bool:
    """A part that holds data, an uploaded file, or one of PIL's images."""
    is_part = isinstance(part, dict) or hasattr(part, "inline_data")
    return not is_part or any(_get(part, name) for name in ("inline_data", "file_data", "uri"))


def _is_image(part: Any) -> bool:
    data = _get(part, "inline_data") or _get(part, "file_data")
    return str(_get(data, "mime_type")).startswith("image")


def _inline_result(part: Any, position: int, path: Path) -> Entry:
    result = Entry(RESULT, position, is_inline=True, tool="code_execution")
    if ran := _get(part, "code_execution_result"):
        place = (*path, _key(part, "code_execution_result"), "output")
        return content.read_content(result, fields(ran).get("output"), place)
    content.add_other(result, part, "tool_response")
    return result


def _result(part: Any, position: int, path: Path) -> Entry:
    index = int(path[-1]) if path else -1
    path = (*path, _key(part, "function_response"))
    answer = fields(_get(part, "function_response"))
    response = fields(answer.get("response"))
    result = Entry(RESULT, position, block=index, is_error=bool(response.get("error")))
    result.call_id, result.tool = answer.get("id") or "", answer.get("name") or ""
    match list(response.items()):
        case [(key, str(text))]:
            content.add_text(result, text, (*path, "response", key))
        case [(key, value)]:
            content.add_text(result, as_json(value), (*path, "response"), key)
        case [_, *_]:
            content.add_text(result, as_json(response), (*path, "response"), "output")
    parts = listed(answer.get("parts"))
    # The response may point to a part by name, and is refused if that part is gone.
    may_go = parts and all(map(_is_image, parts)) and '"$ref"' not in result.text
    for number, media in enumerate(parts):
        if may_go:
            content.add_image(result, media, (*path, "parts", number))
        else:
            content.add_media(result, media, content.IMAGE_TOKENS)
            result.unknown = "parts"
    return result


GEMINI = Gemini()
