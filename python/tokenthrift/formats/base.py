"""What the formats share: applying a patch to a list of messages."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic

from tokenthrift._core import Scanner
from tokenthrift.core.format import Refusal, Request, UnknownShape
from tokenthrift.core.patch import IMAGE_NOTE, Mark, Note, Patch
from tokenthrift.core.prompt import Entry, Path, Place, Prompt
from tokenthrift.core.usage import Usage
from tokenthrift.formats.markers import marked, unmarked
from tokenthrift.formats.refusals import refusal_in
from tokenthrift.formats.values import fields, listed, put, replaced

Arguments = Mapping[str, Any]
"""The body of an HTTP request, or the keywords of an SDK's call."""


class MessagesOnly(dict[str, Any]):
    """Stands for a request whose other arguments we can neither see nor add to."""


class BaseFormat(ABC, Generic[Request]):
    """A format says where things stand in its messages. Those that differ override the rest."""

    name: str
    scanner = Scanner()
    blocks_key = "content"

    @abstractmethod
    def read(self, request: Request) -> Prompt: ...

    @abstractmethod
    def entries(self, message: object, position: int) -> Sequence[Entry]: ...

    @abstractmethod
    def messages(self, request: Request) -> Sequence[object]: ...

    @abstractmethod
    def with_messages(self, request: Request, messages: Sequence[object]) -> Request: ...

    @abstractmethod
    def usage(self, reply: object) -> Usage | None: ...

    def refusal(self, error: object) -> Refusal | None:
        return refusal_in(error)

    def write(self, request: Request, patch: Patch) -> Request:
        messages: list[Any] = list(self.messages(request))
        # In this order, since each step may move the blocks that the ones before it name.
        self.shorten(messages, patch)
        for position, paths in patch.images.items():
            messages[position] = self.without_images(messages[position], paths)
        for position in patch.unthought:
            messages[position] = self.without_thinking(messages[position])
        for position, blocks in patch.folded.items():
            messages[position] = blocks and self._without_blocks(messages[position], blocks)
        if mark := patch.mark:
            messages[mark.position] = self.with_marker(request, messages[mark.position], mark)
        # From the end, so that each keeps its place, and those with one position their order.
        for note in sorted(patch.notes, key=lambda note: note.position)[::-1]:
            messages.insert(note.position, self.user_message(note))
        if patch.unthought or patch.folded:
            messages = [message for message in messages if message is not None]
        if patch.notes and self._parts_system_from_reply(request, patch):
            messages = _with_system_last(messages)
        return self.with_messages(request, messages)

    def shorten(self, messages: list[Any], patch: Patch) -> None:
        for position, texts in patch.texts.items():
            messages[position] = self.with_texts(messages[position], texts)

    def with_texts(self, message: Any, texts: Mapping[Place, str]) -> Any:
        for (path, key), text in texts.items():
            message = put(message, path, {key: text} if key else text)
        return message

    def without_images(self, message: Any, paths: Sequence[Path]) -> Any:
        for path in paths:
            message = put(message, path, self.text_block(IMAGE_NOTE))
        return message

    def without_thinking(self, message: Any) -> Any | None:
        """A message without Claude's thinking. None if that leaves nothing, which no API takes."""
        return message

    def with_marker(self, request: Request, message: Any, mark: Mark) -> Any:
        content = fields(message).get("content")
        return replaced(message, "content", marked(content, mark.ttl, mark.block))

    def without_marker(self, message: Any) -> Any:
        return replaced(message, "content", unmarked(fields(message).get("content")))

    def text_block(self, text: str) -> Any:
        return {"type": "text", "text": text}

    def user_message(self, note: Note) -> Any:
        return {"role": "user", "content": note.text}

    def unknown_shape(self, message: object) -> UnknownShape:
        keys = ", ".join(sorted(map(str, fields(message))))
        return UnknownShape(
            f"A message with the keys ({keys:.200}) is not in the {self.name} format, nor in "
            "another that tokenthrift reads. Convert the history to OpenAI's chat format"
        )

    def _without_blocks(self, message: Any, left_out: Collection[int]) -> Any:
        blocks = listed(message) or fields(message)[self.blocks_key]
        kept = [block for index, block in enumerate(blocks) if index not in left_out]
        return kept if blocks is message else replaced(message, self.blocks_key, kept)

    def _parts_system_from_reply(self, request: Request, patch: Patch) -> bool:
        messages, folded = self.messages(request), patch.folded
        starts = [at for at in folded if at - 1 not in folded]
        starts += [note.position for note in patch.notes]
        return any(at > 1 and _role(messages[at - 1]) == "system" for at in starts)


class SdkFormat(BaseFormat[Arguments]):
    """A format whose requests are the keywords of an SDK's call."""

    messages_key = "messages"

    @abstractmethod
    def owns_message(self, found: Mapping[str, Any]) -> bool:
        """Whether a message with these fields can be in no format but this one."""

    def owns_request(self, request: Arguments) -> bool:
        return False

    def messages(self, request: Arguments) -> Sequence[object]:
        messages: Sequence[object] = request[self.messages_key]
        return messages

    def with_messages(self, request: Arguments, messages: Sequence[object]) -> Arguments:
        copy = MessagesOnly(request) if isinstance(request, MessagesOnly) else dict(request)
        copy[self.messages_key] = messages
        return copy


def _role(message: object) -> object:
    found = fields(message)
    return found.get("role") or found.get("type")


def _with_system_last(messages: list[Any]) -> list[Any]:
    """In mid conversation, Claude takes a system message only just before a reply."""
    ordered: list[Any] = []
    waiting: list[Any] = []
    for message in messages:
        role = _role(message)
        if role == "system" and ordered and (waiting or _role(ordered[-1]) != "system"):
            waiting.append(message)
        elif role in ("user", "human"):
            ordered.append(message)
        else:
            ordered += [*waiting, message]
            waiting = []
    return ordered + waiting


def argument(request: Arguments, key: str) -> Any:
    """The SDKs merge `extra_body` over the other arguments."""
    return fields(request.get("extra_body")).get(key) or request.get(key) or None


def count(holder: Any, *keys: str) -> int:
    """The first of these fields that holds a whole number, or 0."""
    found = fields(holder)
    return next((value for value in map(found.get, keys) if type(value) is int), 0)
