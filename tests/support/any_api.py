"""One simulated provider that speaks five APIs, and refuses what `wire` finds wrong."""

import hashlib
import json

from tests.support.server import Refusal
from tests.support.wire import check_order, pieces_of

_APIS = {
    "/messages": "anthropic",
    "/converse": "converse",
    "/completions": "chat",
    "/responses": "responses",
    ":generateContent": "gemini",
}
_TOO_LONG = {
    "anthropic": "prompt is too long: {size} tokens > {window} maximum",
    "converse": "Input is too long for requested model.",
    "chat": "This model's maximum context length is {window} tokens. However, your messages "
    "resulted in {size} tokens.",
    "responses": "Your input exceeds the context window of this model.",
    "gemini": "The input token count ({size}) exceeds the maximum number of tokens allowed "
    "({window}).",
}


def _digest(*parts):
    return hashlib.md5(repr(parts).encode()).hexdigest()[:12]


class AnyApi:
    """Asks for `read`, twice at once at every third call, until `steps` pages are read.

    With `binds`, its thinking is bound to the history. A chat reply holds that under `field`.
    """

    def __init__(self, steps, *, binds=False, window=None, field="thinking_blocks"):
        self.steps, self.binds, self.window, self.field = steps, binds, window, field
        self.bodies, self.requests, self.refusals = [], [], []

    def answer(self, path, body):
        api = next(api for end, api in _APIS.items() if path.split("?")[0].endswith(end))
        messages = body.get("messages") or body.get("input") or body["contents"]
        try:
            pieces = pieces_of(api, messages)
            check_order(api, messages, pieces)
            markers = sum(map(json.dumps(body).count, ('"cache_control"', '"cachePoint"')))
            if markers > 4:
                raise Refusal("A maximum of 4 blocks with cache_control may be provided.")
            size = sum(len(piece.text) for piece in pieces) // 5 + 100
            if self.window and size > self.window:
                raise Refusal(_TOO_LONG[api].format(size=size, window=self.window))
            signature = self._signature(pieces, "drop_block" in json.dumps(body.get("thinking")))
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            raise
        self.bodies.append(body)
        self.requests.append(pieces)
        asked = [json.loads(piece.text)["number"] for piece in pieces if piece.kind == "call"]
        done = max(asked, default=-1) + 1
        numbers = range(done, min(done + 1 + (done % 4 == 2), self.steps))
        calls = {f"call_{number}": {"number": int(number)} for number in numbers}
        cached = size // 2 if markers or api not in ("anthropic", "converse") else 0
        reply = getattr(self, f"_{api}")(calls, signature, size, cached)
        return reply | {"model": body["model"]} if "model" in body else reply

    def _signature(self, pieces, drops):
        """It spells out what came before, and the thinking that it follows."""
        prefix, previous = "", None
        for piece in pieces:
            if piece.kind == "thinking":
                made_under, made_after = piece.id.split(":")
                if made_under == prefix and previous in (None, made_after):
                    previous = _digest(piece.id)
                elif not drops:
                    raise Refusal("The block is bound to a different conversation.")
            elif piece.kind != "marker":
                prefix = _digest(prefix, piece[1:])
        return f"{prefix}:{previous}" if self.binds else None

    def _anthropic(self, calls, signature, size, cached):
        content = [{"type": "thinking", "thinking": "Next.", "signature": signature}] * self.binds
        content += [
            {"type": "tool_use", "id": id_, "name": "read", "input": args}
            for id_, args in calls.items()
        ] or [{"type": "text", "text": "Done."}]
        usage = {"input_tokens": size - cached - cached // 2, "output_tokens": 9}
        usage |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": cached // 2}
        reply = {"id": "msg", "type": "message", "role": "assistant", "content": content}
        return reply | {"stop_reason": "tool_use" if calls else "end_turn", "usage": usage}

    def _converse(self, calls, signature, size, cached):
        reasoning = {"reasoningText": {"text": "Next.", "signature": signature}}
        content = [{"reasoningContent": reasoning}] * self.binds
        content += [
            {"toolUse": {"toolUseId": id_, "name": "read", "input": args}}
            for id_, args in calls.items()
        ] or [{"text": "Done."}]
        usage = {"inputTokens": size - cached - cached // 2, "outputTokens": 9}
        usage |= {"cacheReadInputTokens": cached, "cacheWriteInputTokens": cached // 2}
        usage |= {"cacheDetails": [{"ttl": "5m", "inputTokens": cached // 2}]}
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": "tool_use" if calls else "end_turn",
            "usage": usage | {"totalTokens": size + 9},
            "metrics": {"latencyMs": 1},
        }

    def _chat(self, calls, signature, size, cached):
        message = {"role": "assistant", "content": None if calls else "Done."}
        for id_, args in calls.items():
            function = {"name": "read", "arguments": json.dumps(args)}
            call = {"id": id_, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        if self.binds:
            message[self.field] = [{"type": "thinking", "signature": signature}]
        usage = {"prompt_tokens": size, "completion_tokens": 9, "total_tokens": size + 9}
        return {
            "id": "chat",
            "object": "chat.completion",
            "created": 0,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
        }

    def _responses(self, calls, _, size, cached):
        number = len(self.bodies)
        sealed = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        text = {"type": "output_text", "text": "Done.", "annotations": []}
        items = [
            {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": "read"}
            | {"arguments": json.dumps(args)}
            for id_, args in calls.items()
        ] or [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}]
        usage = {"input_tokens": size, "output_tokens": 9, "total_tokens": size + 9}
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 0,
            "status": "completed",
            "output": [sealed | {"encrypted_content": f"sealed-{number}"}, *items],
            "usage": usage | {"input_tokens_details": {"cached_tokens": cached}},
        }

    def _gemini(self, calls, _, size, cached):
        parts = [
            {"functionCall": {"id": id_, "name": "read", "args": args}}
            for id_, args in calls.items()
        ] or [{"text": "Done."}]
        parts[0]["thoughtSignature"] = "c2lnbmVk"
        usage = {"promptTokenCount": size, "cachedContentTokenCount": cached}
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": usage | {"candidatesTokenCount": 9, "totalTokenCount": size + 9},
        }


def texts(pieces, kind):
    return [piece.text for piece in pieces if piece.kind == kind]
