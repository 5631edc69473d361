"""A run as a row of parts: a user's message, a reply, or one tool result."""

import json
from typing import NamedTuple

from tokenthrift._core import count_tokens
from tokenthrift.core.prompt import REPLY, RESULT, USER, Role, ToolCall
from tokenthrift.formats.content import IMAGE_TOKENS
from tokenthrift.replay.logs.run import Run

_FRAMING_TOKENS = 4


class Part(NamedTuple):
    role: Role
    text: str
    tokens: int  # in the o200k vocabulary, without thinking
    calls: tuple[ToolCall, ...] = ()  # a reply's, or the one that a result answers
    is_error: bool = False
    images: int = 0


def block_tokens(text: str) -> int:
    return count_tokens(text) + _FRAMING_TOKENS


def parts_of(run: Run) -> list[Part]:
    parts: list[Part] = []
    for message in run.messages:
        blocks = message["content"]
        if blocks[0]["type"] == "tool_result":
            for call, block in zip(parts[-1].calls, blocks, strict=True):
                text, images = block["content"], block.get("images", 0)
                tokens = block_tokens(text) + images * IMAGE_TOKENS
                parts.append(Part(RESULT, text, tokens, (call,), "is_error" in block, images))
            continue
        text = blocks[0].get("text", "")
        calls = [ToolCall(one["id"], one["name"], one["input"]) for one in blocks if "id" in one]
        tokens = block_tokens(text) if text else 0
        tokens += sum(block_tokens(call.name + _as_json(call.args)) for call in calls)
        role = REPLY if message["role"] == "assistant" else USER
        parts.append(Part(role, text, tokens, tuple(calls)))
    return parts


_as_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode
