"""Who may ask, what every answer carries, and how failures are told."""

import hmac
import ipaddress
import json

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from stream_app.errors import BadInput, PunditError
from stream_app.settings import Http

# Names of routes. The dashboard's own files hold no data: the page asks for the token and sends it with its requests.
PROBES = ("healthz", "readyz")
OPEN = (*PROBES, "dashboard", "static")
HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Server": "pundit",
    "X-Content-Type-Options": "nosniff",
}


def guard(http: Http) -> Middleware:
    # A page elsewhere can point its own name at 127.0.0.1 (DNS rebinding), but cannot know a token.
    local_names_only = is_loopback(http.host) and not http.token

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        route = request.match_info.route.name
        if local_names_only and route not in PROBES and not is_loopback(_host_name(request)):
            return failure(403, "This server answers to localhost only. Set http.token to reach it by another name.")
        if http.token and route not in OPEN and not _bears(request, http.token):
            return failure(401, "Send http.token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
        try:
            return await handler(request)
        except web.HTTPClientError as error:
            kept = {name: error.headers[name] for name in ("Allow", "Retry-After") if name in error.headers}
            return failure(error.status, error.text or error.reason, kept)
        except BadInput as error:
            return failure(400, str(error))
        except PunditError as error:
            return failure(503, str(error), {"Retry-After": "1"})

    return middleware


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def failure(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response(text=json.dumps({"error": message}), status=status, headers=headers)


def is_loopback(host: str) -> bool:
    if host in ("127.0.0.1", "localhost") or host.endswith(".localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _host_name(request: web.Request) -> str:
    host = request.host.lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _bears(request: web.Request, token: str) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(errors="replace"), token.encode())
