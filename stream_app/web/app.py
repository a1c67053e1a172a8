"""Puts the routes, the guard and the dashboard's files together."""

from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from stream_app.settings import Settings
from stream_app.store.status import WorkerStatus
from stream_app.web.api import Api
from stream_app.web.connections import Connections
from stream_app.web.guard import add_headers, guard
from stream_app.web.messages import BODY_BYTES
from stream_app.web.routes import ROUTES
from stream_app.web.schemas import openapi

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}


def make_app(settings: Settings, probe: Callable[[], WorkerStatus] | None, connections: Connections) -> web.Application:
    api = Api(settings, probe)
    app = web.Application(middlewares=[connections.middleware, guard(settings.http)], client_max_size=BODY_BYTES)
    app.on_response_prepare.append(add_headers)
    for route in ROUTES:
        path = route.path.replace("}", ":[^/]+}")  # aiohttp's own pattern for a name leaves out braces
        handler = getattr(api, route.name)
        if route.method == "POST":
            app.router.add_post(path, handler, name=route.name)
        else:
            app.router.add_get(path, handler, name=route.name, allow_head=route.name != "events")
    app.router.add_get("/openapi.json", _openapi)
    static = _static_files()
    app.router.add_get("/", static, name="dashboard")
    app.router.add_get("/static/{name:.+}", static, name="static")
    return app


async def _openapi(_: web.Request) -> web.Response:
    return web.json_response(openapi())


def _static_files() -> Handler:
    """They are served from memory, so that a slow reader holds no open file beside its socket."""
    files = [file for file in STATIC.rglob("*") if file.suffix in MEDIA_TYPES]
    contents = {file.relative_to(STATIC).as_posix(): file.read_bytes() for file in files}

    async def handler(request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in contents:
            raise web.HTTPNotFound
        return web.Response(body=contents[name], content_type=MEDIA_TYPES[Path(name).suffix], charset="utf-8")

    return handler
