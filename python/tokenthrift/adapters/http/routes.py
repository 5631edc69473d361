"""Which requests are model calls, whose they are, and how they leave this machine."""

import hmac
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import parse_qsl

from tokenthrift.formats.anthropic import ANTHROPIC
from tokenthrift.formats.base import SdkFormat
from tokenthrift.formats.openai_chat import OPENAI_CHAT
from tokenthrift.formats.responses import RESPONSES

Headers = Mapping[str, str]
"""Their names are in lower case."""


class Route(NamedTuple):
    format: SdkFormat
    is_count: bool = False


# By their ends, since gateways put a path of their own in front.
_ROUTES = {
    "/v1/messages": Route(ANTHROPIC),
    "/v1/messages/count_tokens": Route(ANTHROPIC, is_count=True),
    "/chat/completions": Route(OPENAI_CHAT),
    "/responses": Route(RESPONSES),
    "/responses/input_tokens": Route(RESPONSES, is_count=True),
}
_OVER_THE_BODY = frozenset({"content-digest", "content-md5", "digest", "signature", "x-amz-date"})
_CREDENTIAL_ENDS = ("key", "auth", "authorization", "-organization", "-project", "-account-id")
_SALT = b"tokenthrift caller 1 "


def route_of(method: str, path: str, headers: Headers) -> Route | None:
    """None for a signed request too, which any edit would spoil."""
    if method != "POST" or not _OVER_THE_BODY.isdisjoint(headers):
        return None
    return next((route for end, route in _ROUTES.items() if path.endswith(end)), None)


def caller_of(origin: str, query: str, headers: Headers) -> str:
    """Stands for the credentials at one upstream. It is the same in every process."""
    given = [*headers.items(), *parse_qsl(query)]
    credentials = sorted(
        (name, value)
        for name, value in given
        if name.endswith(_CREDENTIAL_ENDS) and "idempotency" not in name
    )
    return hmac.digest(_SALT + origin.encode(), ascii(credentials).encode(), "sha256").hex()


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def outbound_proxy(scheme: str, host: str) -> str | None:
    """The one that HTTPS_PROXY and its kin name for this host."""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or is_loopback(host) or proxy_bypass(host):
        return None
    return url if "://" in url else f"http://{url}"
