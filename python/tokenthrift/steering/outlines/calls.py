"""The outline of a call: its program or tool, subcommand, and names of flags and arguments."""

import re
from itertools import groupby
from pathlib import PurePosixPath

from tokenthrift.steering.outlines import software
from tokenthrift.steering.outlines.names import LEFT_OUT, is_known_name, joined, names_secret

SOME_FILE = "FILE"

_OPERATOR = re.compile(r"[12]?>&[12]|2>|&&|\|\||<<<?|>>|[;&|()<>]")
_TOKEN = re.compile(_OPERATOR.pattern + r"""|(?:"(?:\\.|[^"])*"?|'[^']*'?|\\.|[^\s;&|()<>"'])+""")
_PATH = re.compile(r"[\w./~-]+")
_PATH_ARGUMENTS = ("path", "file_path", "file")


def outline_call(call: str) -> str:
    kept: list[str] = []
    for is_operator, group in groupby(_TOKEN.findall(call), lambda t: bool(_OPERATOR.fullmatch(t))):
        if is_operator:
            kept += group
        elif kept and kept[-1] in ("<", ">", ">>", "2>"):
            kept += [_file(next(group)), *[LEFT_OUT for _ in group]]
        elif kept and kept[-1].startswith("<<"):
            kept.append(LEFT_OUT)
        else:
            kept += _command(list(group))
    return joined(kept)


def _command(words: list[str]) -> list[str]:
    kept: list[str] = []
    program, takes_verb = "", False
    for before, word in zip(["", *words], words, strict=False):
        name, is_assignment, value = word.partition("=")
        follows_flag = before.startswith("-") and "=" not in before
        if program in software.PRINTERS or (follows_flag and names_secret(before)):
            shown = LEFT_OUT
        elif word.startswith("-"):
            shown = _flag(name) + f"={LEFT_OUT}" * bool(is_assignment)
            shown = LEFT_OUT if shown.startswith(LEFT_OUT) else shown
        elif is_assignment:
            is_known = value.strip("=") and is_known_name(name)
            given = _file(value) if name in _PATH_ARGUMENTS else LEFT_OUT
            shown = f"{name}={given}" if is_known else LEFT_OUT
        elif follows_flag and before not in software.PLAIN_FLAGS:
            is_module = before == "-m" and program.startswith("python")
            if is_module and word in software.PROGRAMS:
                shown, program, takes_verb = word, word, word in software.VERB_PROGRAMS
            else:
                shown = _file(word) if before in software.FILE_FLAGS else LEFT_OUT
        elif not program or program in software.WRAPPERS:
            shown = program = _program(word, is_alone=len(words) == 1)
            takes_verb = program in software.VERB_PROGRAMS
        elif takes_verb and word in software.VERB_PROGRAMS and before in software.RUNNERS:
            shown = program = word
        elif takes_verb and _is_verb(word, before):
            shown, takes_verb = word, word in software.VERB_GROUPS
        else:
            shown = _file(word)
            takes_verb = shown in software.VERB_PROGRAMS
        kept.append(shown)
    return kept


def _program(word: str, *, is_alone: bool) -> str:
    name = re.sub(r"(?<=python)[\d.]+$|(?<=pip)[\d.]+$", "", word.rpartition("/")[2])
    if name in software.PROGRAMS and _PATH.fullmatch(word):
        return name
    # A lone word may be the answer to a password prompt.
    if is_known_name(word) and (not is_alone or "_" in word):
        return word
    return _file(word)


def _is_verb(word: str, before: str) -> bool:
    """Also a build target such as `db:migrate`, or the program that a runner is given."""
    verbs = re.split(r"[:_-]", word, maxsplit=2)
    is_run = before in software.RUNNERS and word in software.PROGRAMS
    return is_run or software.SUBCOMMANDS.issuperset(verbs)


def _flag(flag: str) -> str:
    if flag in software.PLAIN_FLAGS or re.fullmatch(r"-[a-zA-Z]?|--", flag):
        return flag
    return flag if flag.startswith("--") and flag.islower() and is_known_name(flag) else LEFT_OUT


def _file(word: str) -> str:
    """A file that many projects have, or else only its kind. Its folder is never kept."""
    if word in (".", ".."):
        return word
    path = PurePosixPath(word if _PATH.fullmatch(word) else "")
    if path.name in software.STOCK_FILES:
        return path.name
    return SOME_FILE + path.suffix if path.suffix[1:] in software.EXTENSIONS else LEFT_OUT
