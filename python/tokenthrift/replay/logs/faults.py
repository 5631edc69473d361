"""What can be wrong with a log, and the limits past which one is refused."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

MAX_RUN_CHARS = 256_000_000
MAX_RUN_MESSAGES = 20_000
MAX_NESTING = 200

TOO_LARGE = f"a run of more than {MAX_RUN_CHARS:,} characters is past the limit"
TOO_LONG = f"a run of more than {MAX_RUN_MESSAGES:,} messages is past the limit"
TOO_DEEP = f"JSON nested more than {MAX_NESTING} levels deep is past the limit"
COMMANDS_AS_TEXT = "commands and their output are written as text, and are replayed as tool calls"

Warn = Callable[[int, str], None]
"""Takes a line and a cause."""

Expected = TypeVar("Expected")
_JSON_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    bool: "true or false",
    type(None): "null",
}


class LogError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause


class NotALog(LogError):
    """A file that holds something else, as files beside the logs in a folder may."""


def json_name(value: object) -> str:
    return _JSON_NAMES.get(type(value), "a number")


def expect(value: Any, kind: type[Expected], what: str) -> Expected:
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be {_JSON_NAMES[kind]}, not {json_name(value)}")
    return value


@contextmanager
def blaming(line: int, what: str) -> Iterator[None]:
    """Turns the failure to read a misshapen value into an error that says where it stands."""
    try:
        yield
    except KeyError as error:
        raise LogError(line, f"{what} lacks {error}") from error
    except (TypeError, AttributeError, ValueError, IndexError, OverflowError) as error:
        raise LogError(line, f"{what} is malformed: {error}") from error
    except RecursionError as error:
        raise LogError(line, TOO_DEEP) from error
