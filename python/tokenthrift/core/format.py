"""What the pipeline needs of a message format."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, TypeVar

from tokenthrift._core import Scanner
from tokenthrift.core.patch import Patch
from tokenthrift.core.prompt import Entry, Prompt
from tokenthrift.core.usage import Usage

Request = TypeVar("Request")


class Refusal(NamedTuple):
    """An error of the provider's that another request may avoid."""

    cause: Literal["thinking", "markers", "too long"]
    limit: int | None = None  # in tokens, where the error says
    size: int | None = None
    counts_output: bool = False  # the limit is for the prompt and the reply together


class UnknownShape(TypeError):
    """The request is not of a shape that its format can read."""


class Format(Protocol[Request]):
    name: str
    scanner: Scanner

    def read(self, request: Request) -> Prompt:
        """All but the messages' content, which is read only once for each conversation."""

    def entries(self, message: object, position: int) -> Sequence[Entry]: ...

    def messages(self, request: Request) -> Sequence[object]: ...

    def with_messages(self, request: Request, messages: Sequence[object]) -> Request: ...

    def write(self, request: Request, patch: Patch) -> Request:
        """A copy, in which the messages that did not change are the same objects."""

    def without_marker(self, message: object) -> object: ...

    def usage(self, reply: object) -> Usage | None: ...

    def refusal(self, error: object) -> Refusal | None: ...
