"""A stand-in, on loopback, for the calls of the schema registry's REST API that serializers and readers make."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
    topic_subject_name_strategy,
)
from confluent_kafka.serialization import SerializationContext

NO_SUCH_PAGE = (404, {"error_code": 404, "message": "HTTP 404 Not Found"})


class Registry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = []  # as answered; an id is a place here, from 1
        self.soft_deleted = set()  # subjects
        self.knows_guids = True
        self.compiles = True  # whether it knows format=serialized
        self.failure = None  # a status and a body to answer everything with
        self.requests = []  # each GET's path and credentials

    def register(self, subject, schema):
        for known in self.schemas:
            if known["subject"] == subject and known["schema"] == schema["schema"]:
                return known
        id = len(self.schemas) + 1
        version = 1 + sum(known["subject"] == subject for known in self.schemas)
        self.schemas.append(schema | {"subject": subject, "version": version, "id": id, "guid": str(uuid.UUID(int=id))})
        return self.schemas[-1]

    def answer(self, steps, query):
        match steps:
            case ["schemas", "ids", id] if int(id) < 2**31:  # the real one's ids are Java's ints
                return self._find(40403, query, id=int(id))
            case ["schemas", "guids", guid] if self.knows_guids:
                return self._find(40403, query, guid=guid)
            case ["subjects", subject, "versions", version]:
                if subject in self.soft_deleted and query.get("deleted") != ["true"]:
                    return 404, {"error_code": 40401}
                return self._find(40401, query, subject=subject, version=int(version))
        return NO_SUCH_PAGE

    def _find(self, error_code, query, **wanted):
        for known in self.schemas:
            if wanted.items() <= known.items():
                compiled = self.compiles and query.get("format") == ["serialized"]
                if known.get("schemaType") == "PROTOBUF" and not compiled:
                    return 200, known | {"schema": 'syntax = "proto3";\n'}
                return 200, known
        return 404, {"error_code": error_code}

    def writer(self, serializer, schema, *, in_header=False, field="value"):
        """A function from a datum to its bytes and headers, as this one of Confluent's serializers writes them."""
        conf = {
            "subject.name.strategy": topic_subject_name_strategy,
            "schema.id.serializer": header_schema_id_serializer if in_header else prefix_schema_id_serializer,
        }
        client = SchemaRegistryClient({"url": self.url})
        if serializer.__name__ == "ProtobufSerializer":
            serialize = serializer(schema, client, conf)
        else:
            text = json.dumps(schema) if isinstance(schema, dict) else schema
            serialize = serializer(schema_str=text, schema_registry_client=client, conf=conf)

        def write(datum):
            context = SerializationContext("ratings", field, [])
            return serialize(datum, context), tuple(context.headers)

        return write


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.requests.append((address.path, self.headers["Authorization"]))
        self._send(*self.server.failure or self.server.answer(self._steps(), parse_qs(address.query)))

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(200, self.server.register(self._steps()[1], schema))

    def _steps(self):
        return [unquote(step) for step in urlsplit(self.path).path.split("/")[1:]]

    def _send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_registry():
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
