"""Points a command at the proxy, through its environment and its arguments alone."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tokenthrift.adapters.proxy.upstreams import (
    ANTHROPIC_URL,
    OPENAI_URL,
    TO_ANTHROPIC,
    TO_OPENAI,
    Upstream,
    Upstreams,
)

# Claude Code turns these off behind any base URL but Anthropic's.
_AS_WITH_ANTHROPIC = {
    "ENABLE_TOOL_SEARCH": "true",
    "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1",
}
_CODEX_CHOOSES_PROVIDER = re.compile(
    r"--oss$|--local-provider|(-c=?|--config=)?\s*(model_provider|openai_base_url)\s*="
)


class Launch(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    upstreams: Upstreams


def redirected(command: list[str], given: Mapping[str, str], proxy_url: str) -> Launch:
    environment, upstreams = dict(given), []
    for name, default, prefix in (
        ("ANTHROPIC_BASE_URL", ANTHROPIC_URL, TO_ANTHROPIC),
        ("OPENAI_BASE_URL", f"{OPENAI_URL}/v1", TO_OPENAI),
    ):
        try:
            upstream, rest = Upstream.of(given.get(name) or default)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
        upstreams.append(upstream)
        environment[name] = proxy_url + prefix + rest
    # A gateway of the user's own may not take them, and did not get them before.
    if upstreams[0].origin == ANTHROPIC_URL:
        environment = _AS_WITH_ANTHROPIC | environment
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in given):
        for name, twin in (("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")):
            direct = given.get(name) or given.get(twin)
            environment[name] = "*" if direct == "*" else f"{direct or 'localhost'},127.0.0.1"
    if Path(command[0]).stem == "codex":
        command = _codex(command, environment)
    return Launch(command, environment, Upstreams(*upstreams))


def _codex(command: list[str], environment: Mapping[str, str]) -> list[str]:
    """Its built-in provider uses WebSockets, so it is given one that uses HTTP."""
    if any(map(_CODEX_CHOOSES_PROVIDER.match, command)) or _has_own_provider(command, environment):
        raise ValueError(
            "codex is set to use a provider of your own, and `run` would send its requests "
            "elsewhere. Start `tokenthrift proxy --openai URL`, and give that provider its URL"
        )
    url = environment["OPENAI_BASE_URL"].replace("\\", "%5C").replace('"', "%22")
    provider = f'{{name="tokenthrift",base_url="{url}",env_key="OPENAI_API_KEY"}}'
    ours = ["-c", 'model_provider="tokenthrift"', "-c", f"model_providers.tokenthrift={provider}"]
    # Beside the user's own last `-c`, since those after a subcommand replace those before it.
    flags = command[: command.index("--")] if "--" in command else command
    places = (at for at, word in enumerate(flags) if word.startswith(("-c", "--config")))
    place = max(places, default=1)
    return [*command[:place], *ours, *command[place:]]


def _has_own_provider(command: list[str], environment: Mapping[str, str]) -> bool:
    home = Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
    settings = _toml(home / "config.toml")
    named = re.search(r"\0(?:-p|--profile)[\0=]?([\w.-]+)(?:\0|$)", "\0".join(command))
    if profile := named[1] if named else settings.get("profile"):
        settings |= settings.get("profiles", {}).get(profile, {})
        settings |= _toml(home / f"{profile}.config.toml")
    return settings.get("model_provider", "openai") != "openai" or "openai_base_url" in settings


def _toml(path: Path) -> dict[str, Any]:
    """Codex itself reports a file that is damaged."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        return tomllib.load(file)
    return {}
