"""Reads and copies dicts and the SDKs' pydantic objects alike."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.core.prompt import Path

_NOTHING: Mapping[str, Any] = {}


def fields(item: Any) -> Mapping[str, Any]:
    """A dict itself, or the attributes of an object."""
    if isinstance(item, dict):
        return item
    own = getattr(item, "__dict__", _NOTHING)
    extra = getattr(item, "__pydantic_extra__", None)
    return {**own, **extra} if extra else own


def listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


def replaced(item: Any, key: str, value: Any) -> Any:
    """A shallow copy with one field set."""
    return {**item, key: value} if isinstance(item, dict) else item.model_copy(update={key: value})


def without(item: Any, *keys: str) -> Any:
    """A shallow copy without these fields, or the item itself if none is set."""
    found = fields(item)
    if not (present := [key for key in keys if found.get(key) is not None]):
        return item
    if isinstance(item, dict):
        return {key: value for key, value in item.items() if key not in present}
    return item.model_copy(update=dict.fromkeys(present))


def put(node: Any, path: Path, value: Any) -> Any:
    """A copy with `value` at the end of the path. Only what is on the path is copied.

    Clients send one text now as a string and now as a list of one block, so a path that was read
    from either form leads to it in the other.
    """
    if not path:
        is_one_text = isinstance(value, str) and isinstance(node, list | tuple)
        return put(node, (0, "text"), value) if is_one_text else value
    if isinstance(node, str):
        return value
    key, rest = path[0], path[1:]
    if isinstance(key, int):
        items = list(node)
        items[key] = put(items[key], rest, value)
        return items
    return replaced(node, key, put(fields(node).get(key), rest, value))


def parsed(arguments: object) -> object:
    """A call's arguments as JSON, where they are that."""
    if not isinstance(arguments, str):
        return arguments
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda item: fields(item) or str(item))
