"""What the proxy turns away. A web page can reach loopback too, under its own host's name."""

from collections.abc import Collection
from urllib.parse import urlsplit

from aiohttp import web

from tokenthrift.adapters.http.bodies import TooLarge
from tokenthrift.adapters.http.routes import Headers, is_loopback


def error_response(status: int, kind: str, message: str) -> web.Response:
    """In a shape that both vendors' clients read."""
    error = {"type": kind, "message": f"tokenthrift: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)


def objection(request: web.BaseRequest, headers: Headers, hosts: Collection[str]) -> str | None:
    """Why the request is not ours to forward, if it is not."""
    host = headers.get("host", "").lower()
    own_address = request.get_extra_info("sockname", ("",))[0]
    name = _name_in(host)
    if not (name and (is_loopback(name) or name == own_address or name in hosts)):
        return "this Host is not the proxy's; to allow a name, start it with --allow-host NAME"
    is_own_origin = headers.get("origin", f"http://{host}").lower() == f"http://{host}"
    if not is_own_origin or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return "requests from web pages are refused"
    if request.method == "CONNECT" or not request.raw_path.startswith("/"):
        return "this proxy forwards only to its own upstreams; set it as the base URL"
    return None


def _name_in(host: str) -> str | None:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == host and "@" not in host else None


async def read_body(request: web.BaseRequest, most_bytes: int) -> bytes:
    if (request.content_length or 0) > most_bytes:
        raise TooLarge
    if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    pieces, size = [], 0
    while piece := await request.content.readany():
        pieces.append(piece)
        if (size := size + len(piece)) > most_bytes:
            raise TooLarge
    return b"".join(pieces)
