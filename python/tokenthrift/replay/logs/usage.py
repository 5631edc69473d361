"""The token counts and times in a log, checked."""

from datetime import UTC, datetime
from typing import Any

from tokenthrift.core.usage import Usage
from tokenthrift.formats.anthropic import ANTHROPIC
from tokenthrift.formats.converse import CONVERSE
from tokenthrift.formats.gemini import GEMINI
from tokenthrift.formats.langchain import LANGCHAIN_MESSAGES
from tokenthrift.formats.openai_chat import OPENAI_CHAT
from tokenthrift.formats.responses import RESPONSES
from tokenthrift.replay.logs.faults import expect

# By a key that only their usage has.
_FORMATS = {
    "prompt_tokens": OPENAI_CHAT,
    "input_tokens_details": RESPONSES,
    "inputTokens": CONVERSE,
    "promptTokenCount": GEMINI,
    "prompt_token_count": GEMINI,
}
_MOST_TOKENS = 10**9
_LATEST_SECONDS = 10**11  # a larger time is in milliseconds


def tokens(counts: Any, *keys: str) -> int:
    """The sum of some counts, each of which may be missing."""
    total = 0
    for key in keys if counts else ():
        count = counts.get(key) or 0
        if not (isinstance(count, int | float) and 0 <= count <= _MOST_TOKENS):
            raise TypeError(f"{key!r} must be a number of tokens, not {count!r:.40}")
        total += int(count)
    return total


def usage(whole: int, read: int, written: int, output: int, written_1h: int = 0) -> Usage | None:
    """None for no input, which is what a failed call, or a gateway that does not count, logs."""
    written = max(written, written_1h)
    if whole < read + written:  # some gateways leave cached tokens out of the input
        whole += read + written
    return Usage(whole, output, read, written - written_1h, written_1h) if whole else None


def usage_in(reply: dict[str, Any]) -> Usage | None:
    """That of any provider's response, or of a LangChain message."""
    counts = reply.get("usage") or reply.get("usage_metadata") or reply.get("usageMetadata")
    if not counts:
        return None
    keys = expect(counts, dict, "the usage").keys()
    format = next((format for key, format in _FORMATS.items() if key in keys), ANTHROPIC)
    if "usage_metadata" in reply and "input_tokens" in keys:
        format = LANGCHAIN_MESSAGES
    tokens(counts, *(key for key in keys if key.endswith(("tokens", "Tokens", "TokenCount"))))
    found = (format.usage(reply) or Usage())._asdict()
    whole, output, read, written, hour = (tokens(found, key) for key in found)
    return usage(whole, read, written + hour, output, hour)


def seconds(time: Any) -> float | None:
    """Reads an ISO 8601 time, or a number of seconds or milliseconds."""
    if time is None or time == "":
        return None
    if isinstance(time, int | float) and 0 <= time < 1000 * _LATEST_SECONDS:
        return time / 1000 if time > _LATEST_SECONDS else time
    try:
        moment = datetime.fromisoformat(time)
    except (TypeError, ValueError):
        raise TypeError(f"a time must be in ISO 8601 or in seconds, not {time!r:.40}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
