"""Simulated OpenAI and Gemini APIs, whose caches read what a request shares with the last."""

import json
from bisect import bisect_left


class PrefixCached:
    """Asks for `read` until `steps` pages are read."""

    def __init__(self, steps):
        self.steps, self.bodies, self.prompts = steps, [], []
        self.bill = 0

    def answer(self, path, body):
        items = body.get("messages") or body.get("input") or body["contents"]
        prompt = json.dumps(items)[:-1]
        tokens = len(prompt) // 4
        cached = _shared(self.prompts[-1], prompt) // 4 if self.prompts else 0
        self.bill += tokens - 0.9 * cached
        step = len(self.bodies)
        self.bodies.append(body)
        self.prompts.append(prompt)
        args = {"number": step} if step < self.steps else None
        shape = _chat if "chat" in path else _response if "responses" in path else _gemini
        return shape(step, args, tokens, cached) | {"model": body.get("model")}

    def rewrites(self):
        prompts = self.prompts
        return [n for n in range(1, len(prompts)) if not prompts[n].startswith(prompts[n - 1])]


def _shared(old, new):
    return bisect_left(range(len(old)), True, key=lambda at: not new.startswith(old[: at + 1]))


def _chat(step, args, tokens, cached):
    function = {"name": "read", "arguments": json.dumps(args)}
    calls = [{"id": f"call_{step}", "type": "function", "function": function}]
    message = {"role": "assistant"} | ({"tool_calls": calls} if args else {"content": "Done."})
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    return {
        "id": f"chat_{step}",
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
    }


def _response(step, args, tokens, cached):
    reasoning = {"type": "reasoning", "id": f"rs_{step}", "summary": []}
    call = {"type": "function_call", "id": f"fc_{step}", "call_id": f"call_{step}", "name": "read"}
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    done = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    return {
        "id": f"resp_{step}",
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "output": [
            reasoning | {"encrypted_content": f"sealed-{step}"},
            call | {"arguments": json.dumps(args)} if args else done,
        ],
        "usage": usage | {"input_tokens_details": {"cached_tokens": cached}},
    }


def _gemini(_, args, tokens, cached):
    call = {"functionCall": {"name": "read", "args": args}, "thoughtSignature": "c2lnbmVk"}
    content = {"role": "model", "parts": [call if args else {"text": "Done."}]}
    usage = {"promptTokenCount": tokens, "cachedContentTokenCount": cached}
    return {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
