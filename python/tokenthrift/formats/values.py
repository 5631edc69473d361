"""Reads and copies dicts, the SDKs' pydantic objects and plain objects alike."""

import json
from collections.abc import Mapping, Sequence
from copy import copy
from enum import Enum
from typing import Any

from tokenthrift.core.prompt import Path

_LISTS = (list, tuple)
_NOTHING: Mapping[str, Any] = {}


def fields(item: Any) -> Mapping[str, Any]:
    """A dict itself, or the attributes of an object."""
    if isinstance(item, dict):
        return item
    own = getattr(item, "__dict__", _NOTHING)
    extra = getattr(item, "__pydantic_extra__", None)
    return {**own, **extra} if extra else own


def listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, _LISTS) else ()


def replaced(item: Any, key: str, value: Any) -> Any:
    """A shallow copy with one field set."""
    if isinstance(item, dict):
        return {**item, key: value}
    if hasattr(item, "model_copy"):
        return item.model_copy(update={key: value})
    item = copy(item)
    vars(item)[key] = value
    return item


def without(item: Any, *keys: str) -> Any:
    """A shallow copy without these fields, or the item itself if none is set."""
    found = fields(item)
    if not (present := [key for key in keys if found.get(key) is not None]):
        return item
    if isinstance(item, dict):
        return {key: value for key, value in item.items() if key not in present}
    for key in present:
        item = replaced(item, key, None)
    return item


def put(node: Any, path: Path, value: Any) -> Any:
    """A copy with `value` at the end of the path. Only what is on the path is copied.

    Clients send one text now as a string and now as a list of one block, so a path that was read
    from either form leads to it in the other.
    """
    if not path:
        is_one_text = isinstance(value, str) and isinstance(node, _LISTS)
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
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError, RecursionError):  # a key that is no string, or a cycle
        return str(value)


def _plain(item: Any) -> object:
    if isinstance(item, Enum):
        return item.value
    return {key: value for key, value in fields(item).items() if value is not None} or str(item)
