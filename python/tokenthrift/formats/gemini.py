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
        texts = content.texts_of(fields(system).get("parts") or system)
        tools = [
            declaration
            for tool in listed(fields(config).get("tools"))
            for declaration in _get(tool, "function_declarations") or [tool]
        ]
        model = str(request.get("model") or "")
        return Prompt(request["contents"], model, preamble_of(texts, tools), cache="automatic")

    def entries(self, message: object, position: int) -> Sequence[Entry]:
        found = fields(message)
        if isinstance(message, str):
            return (content.read_content(Entry(USER, position), message, ()),)
        if "parts" not in found:
            raise self.unknown_shape(message)
        own = Entry(REPLY if found.get("role") == "model" else USER, position)
        results, calls, parts = [], [], listed(found["parts"])
        for index, part in enumerate(parts):
            text = part if isinstance(part, str) else fields(part).get("text")
            if _get(part, "function_response"):
                results.append(_result(part, position, index))
            elif call := fields(_get(part, "function_call")):
                calls.append(ToolCall(call.get("id") or "", call["name"], call.get("args")))
            elif fields(part).get("thought"):
                content.add_thinking(own, text, None, is_signed=False)
            elif isinstance(text, str):
                content.add_text(own, text, ("parts", index, "text"))
            elif _get(part, "inline_data") or _get(part, "file_data"):
                content.add_media(own, part, content.IMAGE_TOKENS)
            else:
                content.add_other(own, part)
        own.calls = calls
        return results if results and len(results) == len(parts) else [*results, own]

    def without_images(self, message: Any, paths: Sequence[Path]) -> Any:
        """A response's parts cannot hold text, so the note goes among its fields."""
        for _, index, key in {path[:3] for path in paths}:
            answer = fields(fields(message)["parts"][index])[str(key)]
            response = {**fields(fields(answer).get("response")), "images": IMAGE_NOTE}
            answer = replaced(without(answer, "parts"), "response", response)
            message = put(message, ("parts", index, key), answer)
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


def _result(part: Any, position: int, index: int) -> Entry:
    path: Path = ("parts", index, _key(part, "function_response"))
    answer = fields(_get(part, "function_response"))
    response = fields(answer.get("response"))
    result = Entry(RESULT, position, block=index, is_error=bool(response.get("error")))
    result.call_id, result.tool = answer.get("id") or "", answer.get("name") or ""
    match list(response.items()):
        case [(key, str(text))]:
            content.add_text(result, text, (*path, "response", key))
        case [_, *_]:
            content.add_text(result, as_json(response), (*path, "response"), "output")
    for number, media in enumerate(listed(answer.get("parts"))):
        content.add_image(result, media, (*path, "parts", number))
    return result


GEMINI = Gemini()
