"""The system prompt and the tools of a request."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tokenthrift._core import Scanner, hash_text
from tokenthrift.core.prompt import Preamble
from tokenthrift.formats.values import as_json, fields

_SCHEMA_KEYS = ("args_schema", "input_schema", "parameters")
_SCHEMAS = Scanner()


def preamble_of(
    system: Iterable[str], tools: Iterable[Any], write_tool: Callable[[Any], str] = as_json
) -> Preamble:
    """Its key takes in only the names of the parameters, as stored records have it.

    A change that this misses is met by the recovery from a refusal.
    """
    system = list(system)
    tools = [tool for tool in tools if not _is_deferred(fields(tool))]
    names = system.copy()
    schemas: list[object] = []
    for given in tools:
        tool = fields(fields(given).get("function") or given)
        schema = next(filter(None, map(tool.get, _SCHEMA_KEYS)), None)
        names += (str(tool.get("name") or tool.get("type")), str(tool.get("description")))
        if isinstance(schema, type):
            names += getattr(schema, "model_fields", ())
            schemas.append(id(schema))
        else:
            names += fields(schema).get("properties") or ()
            # Never a tool that is an object, which may hold a client or a whole database.
            schemas.append(schema or (tool if isinstance(given, dict) else None))
    return Preamble(
        hash_text("\n".join(names)),
        _SCHEMAS.scan(schemas).key(len(schemas)),
        lambda: "\n".join([*system, *map(write_tool, tools)]),
    )


def _is_deferred(tool: Mapping[str, Any]) -> bool:
    """Such a tool is outside the context until the model searches for it."""
    return bool(tool.get("defer_loading") or fields(tool.get("extras")).get("defer_loading"))
