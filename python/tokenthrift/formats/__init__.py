"""The message formats, a file each, and telling which one a request is in."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.core.entries import entries_of
from tokenthrift.core.prompt import Entry
from tokenthrift.formats.anthropic import ANTHROPIC
from tokenthrift.formats.base import SdkFormat
from tokenthrift.formats.converse import CONVERSE
from tokenthrift.formats.gemini import GEMINI
from tokenthrift.formats.langchain import LANGCHAIN_MESSAGES
from tokenthrift.formats.openai_chat import OPENAI_CHAT
from tokenthrift.formats.responses import RESPONSES
from tokenthrift.formats.values import fields

FORMATS: tuple[SdkFormat, ...] = (
    LANGCHAIN_MESSAGES,
    GEMINI,
    RESPONSES,
    OPENAI_CHAT,
    CONVERSE,
    ANTHROPIC,
)


def format_of(messages: Sequence[object], request: Mapping[str, Any] | None = None) -> SdkFormat:
    """The first message that only one format has decides. With none, the other arguments do."""
    request = request or {}
    for sure in (GEMINI, CONVERSE):  # each has an argument that no other has
        if sure.owns_request(request):
            return sure
    for position, message in enumerate(messages):
        found = fields(message)
        for format in FORMATS:
            if format.owns_message(found):
                return format
        if not found.keys() & {"role", "type", "id"}:
            is_named = "gemini" in str(request.get("model"))
            if is_named or any(GEMINI.owns_message(fields(later)) for later in messages):
                return GEMINI  # which takes a bare string as the user's turn
            raise TypeError(
                f"message {position} is a {type(message).__name__} with no 'role' or 'type'; "
                "expected a LangChain, OpenAI, Anthropic, Gemini or Bedrock Converse message"
            )
    return next((format for format in FORMATS if format.owns_request(request)), OPENAI_CHAT)


def read_entries(messages: Sequence[object]) -> list[Entry]:
    return entries_of(format_of(messages), messages)
