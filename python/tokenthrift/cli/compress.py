"""Shorten one text, as in: pytest | tokenthrift compress --strategy digest"""

import sys
from collections.abc import Callable
from functools import partial

from tokenthrift import _core, compress_text_perplexity, compress_tool_output
from tokenthrift.cli.shared import parser_for, read_text, within
from tokenthrift.core.options import Options


def _digest(text: str, strength: float = Options.digest_strength) -> str:
    return _core.digest_text(text, strength)


SHORTENERS: dict[str, Callable[..., str]] = {
    "head_tail": compress_tool_output,
    "digest": _digest,
    "tidy": _core.tidy_text,
    "words": compress_text_perplexity,
}
_CHARS, _SHARE = within(int, 0, sys.maxsize), within(float, 0, 1)
# Each flag's strategy, the keyword that it sets, its type and its meaning.
_FLAGS = {
    "threshold": ("head_tail", "threshold_chars", _CHARS, "the longest text to leave alone"),
    "head": ("head_tail", "head_chars", _CHARS, "characters to keep of the start"),
    "tail": ("head_tail", "tail_chars", _CHARS, "characters to keep of the end"),
    "strength": ("digest", "strength", _SHARE, "how hard to compress, from 0 to 1"),
    "keep": ("words", "target_keep_ratio", _SHARE, "the share of the words to keep"),
}


def main(arguments: list[str]) -> None:
    parser = parser_for("compress", __doc__)
    parser.add_argument("file", nargs="?", default="-", help="standard input if none")
    parser.add_argument(
        "--strategy", choices=SHORTENERS, default="head_tail", help="default: %(default)s"
    )
    for flag, (strategy, _, kind, meaning) in _FLAGS.items():
        parser.add_argument(f"--{flag}", type=kind, metavar="N", help=f"{strategy}: {meaning}")
    given = parser.parse_args(arguments)

    shorten = SHORTENERS[given.strategy]
    for flag, (strategy, keyword, *_) in _FLAGS.items():
        if (value := getattr(given, flag)) is not None:
            if strategy != given.strategy:
                parser.error(f"--{flag} has an effect only with --strategy {strategy}")
            shorten = partial(shorten, **{keyword: value})
    sys.stdout.buffer.write(shorten(read_text(given.file)).encode(errors="surrogateescape"))
