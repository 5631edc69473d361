"""Reads a request of any of the five APIs as a flat list, and checks what their makers check.

It shares no code with the library, so that the two cannot be wrong in the same way.
"""

import json
from collections import namedtuple

from tests.support.server import Refusal

# `turn` numbers the messages. `kind` is text, call, result, thinking, reasoning or marker.
Piece = namedtuple("Piece", "turn role kind id text", defaults=("", ""))


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content):
    return "\n".join(block.get("text", "<media>") for block in _blocks(content))


def _anthropic(message):
    for block in _blocks(message["content"]):
        if block["type"] == "tool_use":
            yield "call", block["id"], json.dumps(block["input"])
        elif block["type"] == "tool_result":
            yield "result", block["tool_use_id"], _text(block["content"])
        elif block["type"] == "thinking":
            yield "thinking", block["signature"]
        else:
            yield "text", "", _text([block])
        if block.get("cache_control"):
            yield ("marker",)


def _converse(message):
    for block in message["content"]:
        if use := block.get("toolUse"):
            yield "call", use["toolUseId"], json.dumps(use["input"])
        elif result := block.get("toolResult"):
            yield "result", result["toolUseId"], _text(result["content"])
        elif reasoning := block.get("reasoningContent"):
            yield "thinking", reasoning["reasoningText"]["signature"]
        else:
            yield ("marker",) if "cachePoint" in block else ("text", "", _text([block]))


def _chat(message):
    for block in message.get("thinking_blocks") or message.get("reasoning_details") or ():
        yield "thinking", block["signature"]
    if message["role"] == "tool":
        yield "result", message["tool_call_id"], _text(message["content"])
    elif message.get("content"):
        yield "text", "", _text(message["content"])
    for call in message.get("tool_calls") or ():
        yield "call", call["id"], call["function"]["arguments"]
    yield from (
        ("marker",) for block in _blocks(message.get("content")) if "cache_control" in block
    )


def _responses(item):
    if item.get("type") == "function_call":
        yield "call", item["call_id"], item["arguments"]
    elif item.get("type") == "function_call_output":
        yield "result", item["call_id"], _text(item["output"])
    elif item.get("type") == "reasoning":
        yield "reasoning", item["encrypted_content"]
    else:
        yield "text", "", _text(item["content"])


def _gemini(content):
    for at, part in enumerate(content["parts"]):
        if call := part.get("functionCall"):
            if at == 0 and not part.get("thoughtSignature"):
                raise Refusal("Function call is missing a thought_signature.")
            yield "call", "", json.dumps(call["args"])
        elif answer := part.get("functionResponse"):
            yield "result", "", "\n".join(map(str, answer["response"].values()))
        else:
            yield "text", "", _text([part])


_READERS = {
    "anthropic": _anthropic,
    "converse": _converse,
    "chat": _chat,
    "responses": _responses,
    "gemini": _gemini,
}


def pieces_of(api, messages):
    pieces = []
    for turn, message in enumerate(messages):
        own = [Piece(turn, message.get("role"), *piece) for piece in _READERS[api](message)]
        if not own:
            raise Refusal(f"messages.{turn} is empty.")
        pieces += own
    return pieces


def check_order(api, messages, pieces):
    pieces = [piece for piece in pieces if piece.kind != "marker"]
    waiting, last = [], None
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        if piece.kind == "result":
            if piece.id not in waiting:
                raise Refusal(f"messages.{piece.turn} answers no call.")
            waiting.remove(piece.id)
        elif waiting and not piece.kind == last == "call":
            raise Refusal(f"A call has no result before messages.{piece.turn}.")
        waiting += [piece.id] * (piece.kind == "call")
        if piece.kind == "reasoning" and (following is None or following.role == "user"):
            raise Refusal("A reasoning item was provided without its required following item.")
        if piece.kind == "text" and not piece.text.strip():
            raise Refusal("A text block must not be blank.")
        last = piece.kind
    if waiting:
        raise Refusal("The last call has no result.")

    roles = [message.get("role") for message in messages]
    for before, role, after in zip([None, *roles], roles, [*roles[1:], "assistant"], strict=False):
        if api == "converse" and role == before:
            raise Refusal("A conversation must alternate between its roles.")
        if api == "anthropic" and role == "system" and before not in ("user", "system"):
            raise Refusal("A system message must follow a user message.")
        if api in ("anthropic", "converse") and role == "system" and after == "user":
            raise Refusal("A system message must come just before a reply.")
        if api in ("anthropic", "converse", "gemini") and before is None and role != "user":
            raise Refusal("A conversation must start with a user message.")
