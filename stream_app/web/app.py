"""Puts the routes, the guard and the dashboard's files together."""

from collections.abc import Callable
from pathlib import Path

from aiohttp import web

from stream_app.settings import Settings
from stream_app.store.status import WorkerStatus
from stream_app.web.api import Api
from stream_app.web.guard import add_headers, guard
from stream_app.web.routes import ROUTES
from stream_app.web.schemas import openapi

STATIC = Path(__file__).with_name("static")


def make_app(settings: Settings, probe: Callable[[], WorkerStatus] | None) -> web.Application:
    api = Api(settings, probe)
    app = web.Application(middlewares=[guard(settings.http)])
    app.on_response_prepare.append(add_headers)
    for route in ROUTES:
        path = route.path.replace("}", ":[^/]+}")  # aiohttp's own pattern for a name leaves out braces
        app.router.add_get(path, getattr(api, route.name), name=route.name, allow_head=route.name != "events")
    app.router.add_get("/openapi.json", _openapi)
    app.router.add_get("/", _dashboard, name="dashboard")
    app.router.add_static("/static", STATIC, name="static")
    return app


async def _openapi(_: web.Request) -> web.Response:
    return web.json_response(openapi())


async def _dashboard(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")
