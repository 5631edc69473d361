"""Removes what looks like a secret or a personal identifier, before text is stored."""

import re

from tokenthrift.monitors.wording import one_line

REDACTED = "[redacted]"

_NAME = (
    r"(?:pass(?:w(?:or)?d|phrase)?|pwd|secret|token|credential|cookie|"
    r"authorization|[_-]auth|[_-]key|apikey)"
)
_CLIENT = r"(?:mysql\w*|mariadb|mongo\w*|sshpass|login|redis-cli|sqlcmd|bcp|[io]sql)"
_VALUE = r"""(?:"[^"]*"?|'[^']*'?|(?:bearer |basic |token )?[^\s"']+)"""
# In each, the first group stays and the rest goes. A cut may have taken a closing quote.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"()-----BEGIN .*",
        r"(://)[^\s/:]*:\S{0,200}@",
        r"(://[^\s/:]*:)(?!\d+\b)[^\s/]+$",
        r"(\b(?:echo|printf) )(?!\.\.\. \|)(?:(?!&&)[^|;]){1,200}(?= \|(?!\|))",
        rf"(<<< ?){_VALUE}",
        r"""([?&][\w.-]{1,40}=)[^\s&"']+""",
        r"""(hooks?[\w.-]{0,60}/|/bot(?=\d+:))(?=[^\s"']*\d)(?![^\s"']*\.[a-z]{1,4}\b)[^\s"']+""",
        r"""((?<!\S)(?:-H|--header) ?["']?[\w-]+: ?)[^"']+""",
        rf"((?:_auth|authtoken|secret_?(?:access_)?key|_password) ){_VALUE}",
        r"(cookie: ?)[^\"']+",
        rf"""({_NAME}s?(?:[_-]\w{{1,40}})?\\?["']? ?[=:] ?\\?){_VALUE}""",
        rf"((?<![\w-])--[\w-]*(?:password|passphrase|secret|token|key) ){_VALUE}",
        rf"(\bbearer |identified by ){_VALUE}",
        rf"""(\bpassword (?:is |(?=["']))|(?:_key|_token|password|secret) (?=\S*\d)){_VALUE}""",
        r"""((?<!\S)(?:-u|--user) ?["']?)[^\s:]+:\S+""",
        rf"(\b{_CLIENT}\b[^;|&]{{0,200}}? -[pa] ?){_VALUE}",
        r"()\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|rb_live_|eyJ)[\w.#-]{8,}",
        r"()\b(?:AKIA|ASIA|AIza)[\w-]{12,}",
        r"()(?<![\w.+-])[\w.+-]+@[a-z][\w-]*\.[\w.-]+",
        r"()\b\d(?:[ -]?\d){8,}\b",
    )
]
_LONG_WORD = re.compile(r"[\w+/=-]{20,}")
_SWITCH = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")


def redacted(text: str, most: int) -> str:
    """One line of at most `most` characters. It is redacted before it is cut to length."""
    line = one_line(text, 4 * most)
    for secret in _SECRETS:
        line = secret.sub(rf"\1{REDACTED}", line)
    return one_line(_LONG_WORD.sub(_unless_readable, line), most)


def _unless_readable(found: re.Match[str]) -> str:
    """Random keys switch between cases and digits far more often than paths and names do."""
    word = found[0]
    return REDACTED if len(_SWITCH.findall(word)) * 5 >= len(word) else word
