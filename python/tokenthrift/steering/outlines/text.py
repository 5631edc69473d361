"""The outline of an error or a sentence: its kind of error and its common words."""

import builtins
import errno
import re
from http import HTTPStatus

from tokenthrift.steering.outlines import english, software
from tokenthrift.steering.outlines.names import LEFT_OUT, is_known_name, joined, names_secret

_MAX_CHARS = 1000
_JSON_MESSAGE = re.compile(r'"(?:error|message|detail|reason)": ?"((?:\\.|[^"\\])*)')
# An apostrophe opens nothing, and a cut may have taken the end.
_ENCLOSED = re.compile(
    r"'\[.*?\]'|"
    r"""(?<!\w)[bru]?['`\u2018].*?(?:['`\u2019](?!\w)|$)|["\u201c\xab].*?(?:["\u201d\xbb]|$)"""
    r"|\(.*?(?:\)|$)|\[.*?(?:\]|$)|\{.*?(?:\}|$)|<.*?(?:>|$)"
)
_STATUS_PHRASE = re.compile("|".join(re.escape(s.phrase) for s in HTTPStatus if s >= 400))
_STATUSES = {str(s.value): s.phrase.lower().split()[0] for s in HTTPStatus if s >= 400}
_EXCEPTION = re.compile(r"(?:\w+\.)*([A-Z]\w*?(Error|Exception|Warning|Exist|Expired|Found))")
_CODES = {*errno.errorcode.values(), *software.ERROR_CODES}


def outline_text(text: str, *, under: str = "") -> str:
    """`under` is the name that the text was given under, if it is a field's value."""
    line = " ".join(text[:_MAX_CHARS].split())
    line = ": ".join(_JSON_MESSAGE.findall(line)) or line
    line = _STATUS_PHRASE.sub(lambda phrase: phrase[0].lower(), _ENCLOSED.sub(LEFT_OUT, line))
    tokens = line.split()
    kept: list[str] = []
    after_secret = names_secret(under)
    for before, token, after in zip([under, *tokens], tokens, [*tokens[1:], ""], strict=False):
        word = token.rstrip(":,.;!?")
        opens_clause = not kept or before.endswith((":", ".", "!"))
        if word.lower() in english.VERDICTS or word in english.GRAMMAR:
            shown = word if word.islower() or word.istitle() or word.isupper() else LEFT_OUT
        elif after_secret or _is_value(before, after):
            shown = LEFT_OUT
        else:
            shown = _kind(word, token, before, after) or _word(word, opens_clause, after)
        after_secret |= names_secret(word) and not _EXCEPTION.fullmatch(word)
        kept.append(shown + ":" * (token.endswith(":") and shown != LEFT_OUT))
    return joined(kept)


def _is_value(before: str, after: str) -> bool:
    """Whether it follows a word that introduces one, or stands alone after a colon."""
    introduced = before.rstrip(":").lower() in english.INTRODUCERS or before in ("=", "==", "=>")
    return introduced or (before.endswith(":") and not after)


def _kind(word: str, token: str, before: str, after: str) -> str | None:
    """An exception, an error's code or the program that reports it."""
    if exception := _EXCEPTION.fullmatch(word):
        name, suffix = exception.groups()
        return name if hasattr(builtins, name) or is_known_name(name) else LEFT_OUT + suffix
    is_status = word in _STATUSES and (
        before.rstrip(":").lower() in ("http", "status", "error") or after == _STATUSES[word]
    )
    reports = word in software.PROGRAMS and (not before or token.endswith(":"))
    return word if is_status or reports or word in _CODES else None


def _word(word: str, opens_clause: bool, after: str) -> str:
    """A capital in mid sentence, or two in a row, may be a person's name."""
    if word in software.ACRONYMS:
        return word
    is_name = after.istitle() and after.rstrip(":,.;!?").lower() not in english.WORDS
    is_plain = word.islower() or (word.istitle() and opens_clause and not is_name)
    return word if is_plain and word.isascii() and word.lower() in english.WORDS else LEFT_OUT
