"""Names in code, such as those of tools, flags and exceptions. They are known by their parts."""

import re
from collections.abc import Iterable
from itertools import groupby

from tokenthrift.steering.outlines.english import SECRET_WORDS, WORDS
from tokenthrift.steering.outlines.software import NAME_PARTS, PROGRAMS, SUBCOMMANDS

LEFT_OUT = "..."

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^_-]")
_KNOWN_PARTS = WORDS | NAME_PARTS | SUBCOMMANDS | PROGRAMS
_MAX_PARTS = 5


def parts_of(name: str) -> list[str]:
    """`HTTPError`, `http_error` and `--http-error` have the same."""
    return [part.lower() for part in _PART.findall(name)]


def is_known_name(name: str) -> bool:
    parts = parts_of(name)
    return name.isascii() and 0 < len(parts) <= _MAX_PARTS and _KNOWN_PARTS.issuperset(parts)


def names_secret(name: str) -> bool:
    return not SECRET_WORDS.isdisjoint(parts_of(name))


def joined(words: Iterable[str]) -> str:
    """A gap does not tell how many words it stands for."""
    return " ".join(word for word, _ in groupby(words))
