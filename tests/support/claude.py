"""A simulated Messages API. It enforces the rules on markers and thinking, and keeps a bill."""

import hashlib
import json
from collections import namedtuple
from itertools import accumulate

from langchain_anthropic import ChatAnthropic

from tests.support.server import Refusal

Block = namedtuple("Block", "kind text ttl")
_CALLS_ALIVE = {"5m": 20, "1h": 240}
_WRITE_PRICE = {"5m": 1.25, "1h": 2}
_LOOK_BACK = 20


def _listed(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _ttl(holder):
    return holder["cache_control"].get("ttl", "5m") if "cache_control" in holder else None


def blocks_of(body):
    raw = [*body.get("tools", []), *_listed(body.get("system"))]
    raw += [block for message in body["messages"] for block in _listed(message["content"])]
    blocks = []
    for block in raw:
        plain = {key: value for key, value in block.items() if key != "cache_control"}
        if "content" in plain:
            plain["content"] = _listed(plain["content"])
        blocks.append(Block(block.get("type"), json.dumps(plain, sort_keys=True), _ttl(block)))
    return blocks


def _digest(*parts):
    return hashlib.md5("|".join(parts).encode()).hexdigest()[:12]


class Claude:
    """Asks for `read` until `steps` pages are read. Its signatures hold in any process."""

    def __init__(self, steps, *, thinks=False, checks=False, parallel=1, sizes=(6000,), read=0.1):
        self.steps, self.parallel, self.sizes, self.read_price = steps, parallel, sizes, read
        self.thinks, self.checks = thinks or checks, checks
        self.bodies, self.usages, self.refusals, self.entries = [], [], [], {}
        self.bill = 0

    def chat(self, model=None, **options):
        model = model or ("claude-sonnet-5-6" if self.checks else "claude-sonnet-4-6")
        return ChatAnthropic(
            model=model, base_url=self.url, api_key="none", max_tokens=1024, **options
        )

    def answer(self, _, body):
        blocks = blocks_of(body)
        try:
            marks = self._marks(blocks, _ttl(body))
            signature = self._next_signature(blocks)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            raise
        self.bodies.append(body)
        self.usages.append(self._charge(blocks, marks))
        content = self._content(blocks, signature)
        stop = "tool_use" if content[-1]["type"] == "tool_use" else "end_turn"
        reply = {"id": "msg", "type": "message", "role": "assistant", "model": body["model"]}
        reply |= {"content": content, "stop_reason": stop, "usage": self.usages[-1]}
        return _events(reply) if body.get("stream") else reply

    def _content(self, blocks, signature):
        asked = [
            json.loads(b.text)["input"].get("number", -1) for b in blocks if b.kind == "tool_use"
        ]
        done = max(asked, default=-1) + 1
        calls = [
            {"type": "tool_use", "id": f"call_{number}", "name": "read", "input": args}
            for number in range(done, min(done + self.parallel, self.steps))
            for args in [{"number": number, "chars": self.sizes[number % len(self.sizes)]}]
        ]
        thinking = {"type": "thinking", "thinking": f"Page {done} next.", "signature": signature}
        return [thinking] * self.thinks + (calls or [{"type": "text", "text": "Done."}])

    def _marks(self, blocks, last):
        marks = [(at, block.ttl) for at, block in enumerate(blocks) if block.ttl]
        marks += [(len(blocks) - 1, last)] * bool(last)
        lifetimes = [ttl for _, ttl in marks]
        if len(marks) > 4:
            raise Refusal("At most 4 blocks may have cache_control.")
        if lifetimes != sorted(lifetimes):
            raise Refusal("A 1h cache_control block must not come after a 5m one.")
        return marks

    def _next_signature(self, blocks):
        """A signature spells out the prefix and the thinking block that it came after."""
        prefix, previous = "", None
        for block in blocks:
            if block.kind != "thinking":
                prefix = _digest(prefix, block.text)
                continue
            made_under, made_after = json.loads(block.text)["signature"].split(":")
            if self.checks and (made_under != prefix or previous not in (None, made_after)):
                raise Refusal("Invalid signature. The block is bound to a different conversation.")
            previous = _digest(made_under, made_after)
        return f"{prefix}:{previous}"

    def _charge(self, blocks, marks):
        now = len(self.bodies)
        keys = list(accumulate((block.text for block in blocks), _digest, initial=""))[1:]
        sizes = list(accumulate(len(block.text) // 4 for block in blocks))
        near = {at for mark, _ in marks for at in range(max(0, mark - _LOOK_BACK + 1), mark + 1)}
        hit = max((at for at in near if self.entries.get(keys[at], 0) > now), default=None)
        covered = read = 0 if hit is None else sizes[hit]
        written = {"5m": 0, "1h": 0}
        for at, ttl in marks:
            self.entries[keys[at]] = now + _CALLS_ALIVE[ttl]
            written[ttl] += max(0, sizes[at] - covered)
            covered = max(covered, sizes[at])
        self.bill += read * self.read_price + sizes[-1] - covered
        self.bill += sum(tokens * _WRITE_PRICE[ttl] for ttl, tokens in written.items())
        return {
            "input_tokens": sizes[-1] - covered,
            "output_tokens": 10,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": sum(written.values()),
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": n for ttl, n in written.items()},
        }


def _events(reply):
    events = [{"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}]
    for index, block in enumerate(reply["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            parts = [key for key in block if key != "type"]
            start = block | dict.fromkeys(parts, "")
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in parts]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": one} for one in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}}
    return [*events, end | {"usage": reply["usage"]}, {"type": "message_stop"}]


def rewrites(bodies):
    """The calls whose request does not start with the one before, markers aside."""
    texts = [[block.text for block in blocks_of(body)] for body in bodies]
    return [n for n in range(1, len(texts)) if texts[n][: len(texts[n - 1])] != texts[n - 1]]
