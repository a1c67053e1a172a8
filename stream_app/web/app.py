"""The routes, with the types that each takes and returns."""

from collections.abc import Callable
from pathlib import Path

from aiohttp import web

from stream_app.settings import Settings
from stream_app.store.status import WorkerStatus
from stream_app.web.api import Api
from stream_app.web.guard import add_headers, guard

STATIC = Path(__file__).with_name("static")
ROUTES = {
    "/healthz": "healthz",
    "/readyz": "readyz",
    "/metrics": "metrics",
    "/api/status": "status",
    "/api/boards": "boards",
    "/api/boards/{board}": "board",
    "/api/boards/{board}/items/{item}": "item",
    "/api/boards/{board}/needs": "needs",
    "/api/events": "events",
}


def make_app(settings: Settings, probe: Callable[[], WorkerStatus] | None) -> web.Application:
    api = Api(settings, probe)
    app = web.Application(middlewares=[guard(settings.http)])
    app.on_response_prepare.append(add_headers)
    for path, name in ROUTES.items():
        # aiohttp's own pattern for a name leaves out braces.
        app.router.add_get(path.replace("}", ":[^/]+}"), getattr(api, name), name=name)
    app.router.add_get("/", _dashboard, name="dashboard")
    app.router.add_static("/static", STATIC, name="static")
    return app


async def _dashboard(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")
