"""The two places that the proxy forwards to, and which of them a request is for."""

from typing import NamedTuple, Self
from urllib.parse import urlsplit

from tokenthrift.adapters.http.routes import Headers, outbound_proxy

ANTHROPIC_URL = "https://api.anthropic.com"
OPENAI_URL = "https://api.openai.com"
# A path that starts with one of these names its upstream.
TO_ANTHROPIC = "/to/anthropic"
TO_OPENAI = "/to/openai"


class Upstream(NamedTuple):
    origin: str
    outbound_proxy: str | None

    @classmethod
    def of(cls, url: str) -> tuple[Self, str]:
        """The upstream of a base URL, and the rest of that URL. An error never quotes it."""
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.port != 0
        except ValueError:
            is_valid = False
        if not (is_valid and parts.hostname):
            raise ValueError("must be an http:// or https:// URL")
        if "@" in parts.netloc:
            raise ValueError("must hold no user name or password")
        upstream = cls(
            f"{parts.scheme}://{parts.netloc.lower()}", outbound_proxy(parts.scheme, parts.hostname)
        )
        return upstream, parts.path.rstrip("/") + (f"?{parts.query}" if parts.query else "")


class Upstreams(NamedTuple):
    anthropic: Upstream
    openai: Upstream

    def choose(self, target: str, headers: Headers) -> tuple[Upstream, str]:
        """The upstream, and the path and query to ask it for."""
        for prefix, upstream in ((TO_ANTHROPIC, self.anthropic), (TO_OPENAI, self.openai)):
            rest = target.removeprefix(prefix)
            if rest != target and rest[:1] in ("", "/", "?"):
                return upstream, rest if rest.startswith("/") else f"/{rest}"
        is_anthropic = _is_for_anthropic(target.partition("?")[0], headers)
        return self.anthropic if is_anthropic else self.openai, target


def _is_for_anthropic(path: str, headers: Headers) -> bool:
    if "sk-ant-" in headers.get("authorization", "") or "/v1/messages" in path:
        return True
    if path.endswith(("/chat/completions", "/responses")):
        return "anthropic-version" in headers
    is_its_client = headers.get("user-agent", "").lower().startswith(("anthropic", "claude"))
    return is_its_client or any(name.startswith(("anthropic-", "x-api-key")) for name in headers)
