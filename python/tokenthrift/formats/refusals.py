"""Reads a provider's error. Gateways relay any provider's words, so the formats share this."""

import re

from tokenthrift.core.format import Refusal

_UNBOUND = "is bound to a different conversation"
_MARKERS = re.compile(r"cache_control|cache ?points?\b|not allow prompt caching", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"(?:prompt|input|request|message|conversation)s? (?:\(\d+ tokens\) )?(?:is |are )?too long"
    r"|context[ _-](?:length|window|size|limit)[ _]exceed|exceed_context_size|request_too_large"
    r"|exceed\w*[^.]{0,60}(?:context[ _](?:length|window|size|limit)|token limit"
    r"|max message tokens)"
    r"|maximum (?:context|prompt|model|input) (?:length|limit)|context length (?:is|of) only"
    r"|(?:input|prompt) (?:tokens?|length)[^.]{0,40} exceed|too many input tokens"
    r"|input token count is \d+ but"
    r"|(?:longer|greater|larger) than [^.]{0,30}context|configured context size"
    r"|reduce the length of the messages|range of input length"
    r"|max_new_tokens` must be <= \d+\W+Given: \d+ `inputs|`inputs` must have less than",
    re.IGNORECASE,
)
# These speak of tokens and limits too, but a shorter history is not the cure.
_OTHER_LIMITS = re.compile(
    r"rate[ _]?limit|quota|throttl|too many requests|\bper (?:min|hour|day)|daily|monthly|credits"
    r"|(?:output|completion) tokens? limit|(?<!and )(?<!\+ )max_\w*tokens \(\d+\) exceed",
    re.IGNORECASE,
)
_NUMBER = r"(\d+(?:,\d{3})*)"
_LIMITS = (
    rf"{_NUMBER} maximum",
    rf"\+ \d+ (?:>|\\+u003e) {_NUMBER}",
    rf"n_ctx\W+{_NUMBER}",
    rf"(?:context|prompt|model) (?:length|size|window|limit)(?: is| only| of)*\W+{_NUMBER}",
    # After "exceeds limit", MiniMax gives its error code in brackets.
    rf"(?:limit(?! \()|maximum|allowed(?: input)?(?: length)?)(?: is| of)?\W+{_NUMBER}",
    rf"(?:must be|less than|up to|max input tokens|maximum input length is|be \[1,)\W+{_NUMBER}",
)
_SIZES = (
    rf"too long: {_NUMBER}",
    rf"{_NUMBER} \+ \d+",
    rf"n_prompt_tokens\W+{_NUMBER}",
    rf"{_NUMBER} (?:tokens )?(?:in the messages|in your prompt|from the input|of text input)",
    rf"{_NUMBER} `?inputs?`? tokens",
    rf"(?:resulted in|contains|count(?: of| is)?|given|got|(?:current|prompt \()\s?length(?: is)?)"
    rf"\W+{_NUMBER}",
    rf"(?:request|requested tokens|input|input length|prompt) \({_NUMBER}",
)
_OUTPUTS = (
    rf"\d \+ {_NUMBER}",
    rf"{_NUMBER} (?:tokens )?(?:(?:in|for) the (?:completion|output)|output tokens|`max_new)",
    rf"too large: {_NUMBER}",
)
_COUNTS_OUTPUT = re.compile(r"max_\w*tokens|completion|output|you requested", re.IGNORECASE)
_SMALLEST_WINDOW = 256


def refusal_in(error: object) -> Refusal | None:
    """`error` is an SDK's exception, or the body of a response."""
    text = str(error)[:4000]
    if _UNBOUND in text:
        return Refusal("thinking")
    if _OTHER_LIMITS.search(text) or getattr(error, "status_code", None) == 429:
        return None
    if _TOO_LONG.search(text) or type(error).__name__.endswith("ContextOverflowError"):
        return _too_long(text)
    return Refusal("markers") if _MARKERS.search(text) else None


def _too_long(text: str) -> Refusal | None:
    limit, size = _first(_LIMITS, text, _SMALLEST_WINDOW), _first(_SIZES, text, _SMALLEST_WINDOW)
    output = _first(_OUTPUTS, text, 0)
    if limit and output is not None:
        limit -= output
        if limit < _SMALLEST_WINDOW:  # the reply's allowance leaves no room for any history
            return None
    if limit and size in (limit, limit + 1):  # vLLM stops counting there
        size = None
    return Refusal("too long", limit, size, output is None and bool(_COUNTS_OUTPUT.search(text)))


def _first(patterns: tuple[str, ...], text: str, least: int) -> int | None:
    for pattern in patterns:
        found = re.search(pattern, text, re.IGNORECASE)
        if found and (tokens := int(found[1].replace(",", ""))) >= least:
            return tokens
    return None
