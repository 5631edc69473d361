"""Fuzzes the proxy's path for a request and its reply, with no sockets.

Whatever comes, nothing is raised but `TooLarge`, a body that was edited is JSON with every other
field as it was, and the only internal errors are those of a value of the wrong type, after which a
request goes as it came. What this finds goes into tests/proxy.
"""

import gzip
import json
import logging
import random
import sys

import atheris
import zstandard
from langgraph.store.memory import InMemoryStore

with atheris.instrument_imports(include=["tokenthrift"]):
    from tokenthrift.adapters.http.bodies import TooLarge, parsed_body
    from tokenthrift.adapters.http.exchange import Exchanges
    from tokenthrift.adapters.http.replies import Reply
    from tokenthrift.adapters.http.routes import route_of
    from tokenthrift.core.options import HttpOptions

from tests.replay.logs.mutations import mutate
from tests.support.http import chat_request, claude_history, request_for, responses_request

MOST_BYTES = 1 << 20
OPTIONS = HttpOptions(compress_threshold_chars=200, store=InMemoryStore())
USAGE = {"usage": {"input_tokens": 900, "prompt_tokens": 900, "cache_read_input_tokens": 500}}
ANSWERS = [
    (200, [USAGE]),
    (200, [{"type": "message_start", "message": USAGE}, {"type": "message_stop"}]),
    (200, [{"type": "response.created"}, {"type": "error", "code": "context_length_exceeded"}]),
    (400, [{"error": {"message": "prompt is too long: 900 tokens > 600 maximum"}}]),
    (400, [{"error": {"message": "The block is bound to a different conversation."}}]),
]
REQUESTS = [
    ("/v1/messages", request_for(claude_history(5, 700), "claude-sonnet-5-6")),
    ("/v1/messages/count_tokens", request_for(claude_history(5, 700))),
    ("/v1/chat/completions", chat_request(5, 700)),
    ("/v1/responses", responses_request(5, 700)),
]
PACKERS = {"": bytes, "gzip": gzip.compress, "zstd": zstandard.compress}
CHOICES = 3  # an input is a byte each for the path, the encoding and the status; then two bodies

exchanges = Exchanges(OPTIONS, memo_bytes=1 << 20, most_bytes=MOST_BYTES)
exchanges._calls.boundary.quotes_errors = exchanges._counts.boundary.quotes_errors = True
faults: list[BaseException] = []


def call(data: bytes) -> None:
    if len(data) < CHOICES:
        return
    path, encoding = REQUESTS[data[0] % len(REQUESTS)][0], [*PACKERS][data[1] % len(PACKERS)]
    body, _, answer = data[CHOICES:].rpartition(b"\0")
    headers = {"content-encoding": encoding, "anthropic-beta": "a,b"}
    route = route_of("POST", path, headers)
    try:
        exchange = exchanges.begin(route, "caller", headers, body)
    except TooLarge:
        return
    for _ in range(4 if exchange else 0):
        if exchange.body is not body:
            given, sent = parsed_body(body, encoding, MOST_BYTES), json.loads(exchange.body)
            history = {route.format.messages_key: None}
            assert json.dumps(sent | history) == json.dumps(given | history)
        kind = "application/json" if answer.startswith(b"{") else "text/event-stream"
        reply = Reply(ANSWERS[data[2] % len(ANSWERS)][0], {"content-type": kind})
        for start in range(0, len(answer), 50):
            reply.feed(answer[start : start + 50])
        reply.end()
        if not exchange.retry(reply):
            exchange.finish(reply)
            break
    else:
        assert not exchange, "more retries than there are causes"
    if faults:
        raise faults[0]


def note_fault(record: logging.LogRecord) -> bool:
    if record.exc_info and not isinstance(record.exc_info[1], AttributeError | TypeError):
        faults.append(record.exc_info[1])
    return False


def next_input(data: bytes, max_size: int, seed: int) -> bytes:
    chance = random.Random(seed)
    if chance.random() < 0.2:
        return atheris.Mutate(data, max_size)
    choices = [chance.randrange(len(among)) for among in (REQUESTS, PACKERS, ANSWERS)]
    requests, events = [REQUESTS[choices[0]][1]], ANSWERS[choices[2]][1]
    for _ in range(chance.randrange(4)):
        requests = mutate(requests, chance) or requests
    events = mutate(events, chance) if chance.random() < 0.3 else events
    frame = "{}" if len(events) == 1 else "data: {}\n\n"
    answer = "".join(frame.format(json.dumps(event)) for event in events)
    body = [*PACKERS.values()][choices[1]](json.dumps(requests[0]).encode())
    return (bytes(choices) + body + b"\0" + answer.encode())[:max_size]


if __name__ == "__main__":
    logging.getLogger("tokenthrift").addFilter(note_fault)
    atheris.Setup([*sys.argv, "-max_len=16384", "-len_control=0"], call, custom_mutator=next_input)
    atheris.Fuzz()
