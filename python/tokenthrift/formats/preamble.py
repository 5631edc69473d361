"""The system prompt and the tools of a request."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

from tokenthrift._core import Scanner, hash_text
from tokenthrift.core.prompt import Preamble
from tokenthrift.formats.values import as_json, fields

_SCHEMA_KEYS = ("args_schema", "input_schema", "parameters")
_SCANNER = Scanner(is_local=True)
_MOST_KEYS = 1024

_keys: dict[int, int] = {}  # by a hash of all the content


def preamble_of(
    system: Iterable[str], tools: Iterable[Any], write_tool: Callable[[Any], str] = as_json
) -> Preamble:
    texts, given = list(system), list(tools)

    def loaded() -> list[Any]:
        return [tool for tool in given if not _is_deferred(fields(tool))]

    content = _SCANNER.scan([texts, *map(_as_data, given)]).key(1 + len(given))
    if (key := _keys.get(content)) is None:
        if len(_keys) >= _MOST_KEYS:
            _keys.clear()
        key = _keys[content] = hash_text("\n".join(chain(texts, *map(_names, loaded()))))
    return Preamble(key, content, lambda: "\n".join([*texts, *map(write_tool, loaded())]))


def _as_data(tool: Any) -> object:
    """Never a tool that is an object, which may hold a client or a whole database."""
    if isinstance(tool, dict):
        return tool
    get = getattr(tool, "__dict__", {}).get
    schema = get("args_schema") or get("parameters")
    schema = id(schema) if isinstance(schema, type) else schema
    return get("name"), get("description"), get("extras"), schema


def _names(given: Any) -> list[str]:
    """Of a schema only the parameters' names count, as stored records have it.

    A change that this misses is met by the recovery from a refusal.
    """
    tool = fields(fields(given).get("function") or given)
    schema = next(filter(None, map(tool.get, _SCHEMA_KEYS)), None)
    is_class = isinstance(schema, type)
    names = getattr(schema, "model_fields", ()) if is_class else fields(schema).get("properties")
    return [str(tool.get("name") or tool.get("type")), str(tool.get("description")), *(names or ())]


def _is_deferred(tool: Mapping[str, Any]) -> bool:
    """Such a tool is outside the context until the model searches for it."""
    return bool(tool.get("defer_loading") or fields(tool.get("extras")).get("defer_loading"))
