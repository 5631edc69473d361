"""Reads a provider's error. Gateways relay any provider's words, so the formats share this."""

import re

from tokenthrift.core.format import Refusal

_UNBOUND = "is bound to a different conversation"
_MARKERS = re.compile(r"cache_control|cachePoint|cache ?points?\b", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"(?:prompt|input|request|message|conversation)s? (?:is |are )?too long"
    r"|context[ _-](?:length|window|size|limit)[ _]exceeded|exceed_context_size"
    r"|exceed\w*[^.]{0,60}(?:context[ _](?:length|window|size|limit)|token limit"
    r"|max message tokens)"
    r"|maximum (?:context|prompt|model|input) (?:length|limit)|context length is only"
    r"|(?:input|prompt) tokens?[^.]{0,40} exceed|(?:longer|greater) than [^.]{0,30}context"
    r"|reduce the length of the messages|max_new_tokens` must be|range of input length",
    re.IGNORECASE,
)
_NUMBER = r"(\d[\d,]*\d)"
_LIMITS = (
    rf"> {_NUMBER} maximum",
    rf"\+ \d+ > {_NUMBER}",
    rf"n_ctx\W+{_NUMBER}",
    rf"{_NUMBER} maximum context",
    rf"(?:context|prompt|model|input) (?:length|size|window|limit)(?: is| only| of)*\W+{_NUMBER}",
    rf"(?:limit(?: is| of)?|maximum|allowed|must be)\W+{_NUMBER}",
    rf"should be \[1, {_NUMBER}",
)
_SIZES = (
    rf"{_NUMBER} tokens >",
    rf"{_NUMBER} \+ \d+ >",
    rf"n_prompt_tokens\W+{_NUMBER}",
    rf"{_NUMBER} (?:tokens )?(?:in the messages|in your prompt|`?inputs?`? tokens|of text input)",
    rf"(?:resulted in|contains|token count|request|input|tokens|prompt \(length)\W+{_NUMBER}",
)
_COUNTS_OUTPUT = re.compile(r"max_\w*tokens|completion|output|you requested", re.IGNORECASE)
_SMALLEST_WINDOW = 256


def refusal_in(error: object) -> Refusal | None:
    """`error` is an SDK's exception, or the body of a response."""
    text = str(error)[:4000]
    if _UNBOUND in text:
        return Refusal("thinking")
    if _TOO_LONG.search(text) or type(error).__name__.endswith("ContextOverflowError"):
        counts_output = bool(_COUNTS_OUTPUT.search(text))
        return Refusal("too long", _first(_LIMITS, text), _first(_SIZES, text), counts_output)
    return Refusal("markers") if _MARKERS.search(text) else None


def _first(patterns: tuple[str, ...], text: str) -> int | None:
    for pattern in patterns:
        found = re.search(pattern, text, re.IGNORECASE)
        if found and (tokens := int(found[1].replace(",", ""))) >= _SMALLEST_WINDOW:
            return tokens
    return None
