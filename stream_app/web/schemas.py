"""OpenAPI, AsyncAPI and JSON Schemas, made from the types. `python -m stream_app.web.schemas docs` writes the files."""

import functools
import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from stream_app import __version__
from stream_app.events import ItemNeedsMoreRatings, RankingChanged, RatingRequestClosed, Snapshot, UnusualRatings
from stream_app.settings import Kafka
from stream_app.web.api import Api
from stream_app.web.guard import PROBES
from stream_app.web.messages import Failure, Health
from stream_app.web.routes import ROUTES, Route

Document = dict[str, Any]

COMPONENT = "#/components/schemas/{name}"
DIALECT = "https://json-schema.org/draft/2020-12/schema"
# channel: its default topic, what its records' keys hold, and its events
CHANNELS: dict[str, tuple[str | None, str, list[type[msgspec.Struct]]]] = {
    "changes": (Kafka().changes_topic, "the board's name", [RankingChanged]),
    "requests": (Kafka().requests_topic, "the JSON array `[board, item]`", [ItemNeedsMoreRatings, RatingRequestClosed]),
    "alerts": (Kafka().alerts_topic, "the item", [UnusualRatings]),
}
EVENTS = {str(event.__struct_config__.tag): event for _, _, events in CHANNELS.values() for event in events}


@functools.cache
def openapi() -> Document:
    kinds = [Failure, *(kind for route in ROUTES for kind in (route.returns, route.body) if isinstance(kind, type))]
    return {
        "openapi": "3.1.0",
        "info": _info("Read-only. The bearer token is needed only if `http.token` is set."),
        "paths": {route.path: {route.method.lower(): _operation(route)} for route in ROUTES},
        "components": {
            "schemas": msgspec.json.schema_components(kinds, ref_template=COMPONENT)[1],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route) -> Document:
    probe = route.name in PROBES
    failures = route.failures | ({400: "Bad parameter"} if route.query else {})
    failures |= {} if probe else {401: "Wrong or missing token", 403: "Not a loopback name"}
    failures |= {503: "Redis cannot be read"} if route.path.startswith("/api/") else {}
    responses = {str(code): _response(text, Health if probe else Failure) for code, text in sorted(failures.items())}
    body = {"requestBody": _response("JSON", route.body) | {"required": True}} if route.body else {}
    return {
        "operationId": route.name,
        "summary": getattr(Api, route.name).__doc__,
        "security": [] if probe else [{}, {"token": []}],
        "parameters": _parameters(route),
        **body,
        "responses": {"200": _response("OK", route.returns), **responses},
    }


def _parameters(route: Route) -> list[Document]:
    if route.query is None:
        return []
    fields = msgspec.json.schema(route.query)["$defs"][route.query.__name__]
    return [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in route.path else "query",
            "required": name in fields["required"],
            "schema": schema,
        }
        for name, schema in fields["properties"].items()
    ]


def _response(description: str, kind: type | str) -> Document:
    if isinstance(kind, str):
        return {"description": description, "content": {kind: {"schema": {"type": "string"}}}}
    schema = {"$ref": COMPONENT.format(name=kind.__name__)}
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def asyncapi() -> Document:
    payloads, components = msgspec.json.schema_components(EVENTS.values(), ref_template=COMPONENT)
    tags = {event: tag for tag, event in EVENTS.items()}
    return {
        "asyncapi": "3.0.0",
        "info": _info("At least once: a repeat has the same `id`. For each key, the highest `version` is current."),
        "defaultContentType": "application/json",
        "servers": {"kafka": {"host": Kafka().brokers, "protocol": "kafka"}},
        "channels": {
            name: {
                "address": topic,
                "description": f"Keyed by {key}. The setting `kafka.{name}_topic` names it.",
                "messages": {tags[event]: {"$ref": f"#/components/messages/{tags[event]}"} for event in events},
            }
            for name, (topic, key, events) in CHANNELS.items()
        },
        "operations": {
            f"publish_{name}": {"action": "send", "channel": {"$ref": f"#/channels/{name}"}} for name in CHANNELS
        },
        "components": {
            "messages": {
                tag: {"name": tag, "summary": event.__doc__, "payload": payload}
                for (tag, event), payload in zip(EVENTS.items(), payloads, strict=True)
            },
            "schemas": _as_draft_7(components),
        },
    }


def _as_draft_7(schema: Any) -> Any:
    """AsyncAPI's dialect spells tuples the older way."""
    if isinstance(schema, list):
        return [_as_draft_7(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    converted = {key: _as_draft_7(value) for key, value in schema.items()}
    if "prefixItems" in converted:
        converted["items"] = converted.pop("prefixItems")  # `maxItems` still closes the tuple
    return converted


def _info(description: str) -> Document:
    return {"title": "Pundit Stream", "version": __version__, "description": description}


def files() -> dict[str, str]:
    """The generated files' text, by their path under docs/."""
    documents = {"asyncapi.json": asyncapi()} | {
        f"schemas/{name}.json": {"$schema": DIALECT, **msgspec.json.schema(kind)}
        for name, kind in {**EVENTS, "snapshot": Snapshot}.items()
    }
    return {path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()}


if __name__ == "__main__":
    for name, text in files().items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
