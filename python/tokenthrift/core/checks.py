"""Option checks. Each error names the option and what it accepts."""

from collections.abc import Collection, Iterable
from math import inf
from numbers import Integral, Real
from typing import Any, TypeVar

Checked = TypeVar("Checked")


def _refusal(kind: type[Exception], name: str, accepts: str, value: object) -> Exception:
    return kind(f"{name} must be {accepts}, not {value!r:.80}")


def whole_number(name: str, value: Any, *, least: int = 0) -> int:
    accepts = f"a whole number, {least} or more"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise _refusal(TypeError, name, accepts, value)
    if value < least:
        raise _refusal(ValueError, name, accepts, value)
    return int(value)


def number(name: str, value: Any, *, least: float = 0, most: float = inf) -> float:
    accepts = f"a number, {least} or more" if most == inf else f"a number from {least} to {most}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise _refusal(TypeError, name, accepts, value)
    if not least <= float(value) <= most:
        raise _refusal(ValueError, name, accepts, value)
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _refusal(TypeError, name, "True or False", value)
    return value


def text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        kind = ValueError if isinstance(value, str) else TypeError
        raise _refusal(kind, name, "a string that is not blank", value)
    return value


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise _refusal(ValueError, name, "one of " + ", ".join(map(repr, choices)), value)
    return value


def names(name: str, value: object) -> frozenset[str]:
    # A bare string would pass as a collection of its letters.
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else None
    if items is None or not all(isinstance(item, str) for item in items):
        raise _refusal(TypeError, name, "a collection of names, such as ['bash']", value)
    return frozenset(items)


def callable_or_none(name: str, value: Checked) -> Checked:
    if value is not None and not callable(value):
        raise _refusal(TypeError, name, "a callable or None", value)
    return value
