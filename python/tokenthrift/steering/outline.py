"""A call without its free-form values. A secret can have any shape, so only what is known to be
safe stays: programs, flags, common verbs, packages and files."""

import re
from itertools import groupby

LEFT_OUT = "..."


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_INSTALLERS = _words(
    "apk apt apt-get brew bun bundle cargo composer conda dnf gem go mamba npm pdm pip pip3 pipx "
    "pnpm poetry rustup uv yarn yum"
)
_WRAPPERS = _words("do else env if nohup npx sudo then time xargs")
_PRINTERS = _words("echo printf yes")
_KNOWN = _INSTALLERS | _words(
    "activate add all apply bash build cache check checkout ci clean clone cmake commit compose "
    "config configure create delete deploy docker down exec fetch generate get git init install "
    "lint login ls make merge migrate mod mvn node pull push pytest python python3 rebase remove "
    "reset restart restore run set sh start stash status stop submodule sync test tidy tox "
    "uninstall up update upgrade venv"
)
# Flags that take no value from an installer, or take a file.
_INSTALL_FLAGS = _words("-D -U -e -g -q -qq -r -y --dev --no-cache-dir --quiet --upgrade --user")
_TARGET_FOLLOWS = re.compile(r"(?:^|/)(?:python[\d.]* -m|make|just|(?:npm|pnpm|yarn) run)$")

_OPERATOR = re.compile(r"[12]?>&[12]|2>|[;&|()<>]+")
_TOKEN = re.compile(_OPERATOR.pattern + r"""|(?:"(?:\\.|[^"])*"?|'[^']*'?|\\.|[^\s;&|()<>"'])+""")
_FLAG = re.compile(r"--[a-z][a-z-]*(?![^=])|-[a-zA-Z]{1,2}$|-[a-zA-Z]|--?$")
_NAME = re.compile(r"[\w./~-]+")
_PACKAGE = re.compile(r"[\w@./\[\],-]+(?:[<>=~!]=?[\d.*]+)?")
_FILE = re.compile(
    r"\.\.?|(?:\.\.?|~)/[\w./-]*|[\w./-]*\.(?:c|cc|cfg|conf|cpp|cs|css|csv|env|go|h|html|ini|java|"
    r"js|json|jsx|kt|lock|md|php|py|rb|rs|sh|sql|toml|ts|tsx|txt|xml|ya?ml)"
)


def outline(call: str) -> str:
    kept: list[str] = []
    has_program = False
    for is_operator, group in groupby(_TOKEN.findall(call), lambda t: bool(_OPERATOR.match(t))):
        if is_operator:
            kept += group
            has_program = "<" in kept[-1] or ">" in kept[-1]
        else:
            kept += _command(list(group), has_program)
    return " ".join(kept)


def _command(words: list[str], has_program: bool) -> list[str]:
    kept: list[str] = []
    for word in words:
        name, is_assignment, value = word.partition("=")
        if flag := _FLAG.match(word):
            shown = flag[0] if flag[0] == word else f"{flag[0]}{'=' * (flag[0] == name)}{LEFT_OUT}"
            has_program = True  # what follows a wrapper's flag may be its value
        elif _names_package(word.strip("\"'"), kept):
            shown = word
        elif is_assignment and name.isidentifier() and value.strip("="):
            is_path = name in ("path", "file_path", "file") and _NAME.fullmatch(value)
            shown = word if is_path else f"{name}={LEFT_OUT}"
        elif not has_program:
            # A lone word may be the answer to a password prompt.
            is_program = _NAME.fullmatch(word) and (len(words) > 1 or _is_safe(word, kept))
            shown, has_program = word if is_program else LEFT_OUT, word not in _WRAPPERS
        else:
            shown = word if _is_safe(word.strip("\"'"), kept) else LEFT_OUT
        if shown != LEFT_OUT or kept[-1:] != [LEFT_OUT]:
            kept.append(shown)
    return kept


def _names_package(word: str, before: list[str]) -> bool:
    installs = not _INSTALLERS.isdisjoint(before) and not {"install", "add"}.isdisjoint(before)
    follows_flag = installs and before[-1].startswith("-") and before[-1] not in _INSTALL_FLAGS
    return installs and not follows_flag and bool(_PACKAGE.fullmatch(word))


def _is_safe(word: str, before: list[str]) -> bool:
    if not _PRINTERS.isdisjoint(before):
        return False
    is_target = _TARGET_FOLLOWS.search(" ".join(before)) and _NAME.fullmatch(word)
    return bool(word in _KNOWN or is_target or _FILE.fullmatch(word))
