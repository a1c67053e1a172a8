"""A stand-in, on loopback, for the two calls of the schema registry's REST API that we make."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pytest


class Registry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.requests = {}, []
        self.failure = None  # a status and a body to answer everything with

    def framed(self, id, schema, datum):
        """Register a schema, and write a datum as Confluent's serializers do."""
        self.answers[f"/schemas/ids/{id}"] = {"schema": json.dumps(schema)}
        body = io.BytesIO()
        fastavro.schemaless_writer(body, schema, datum)
        return b"\0" + id.to_bytes(4) + body.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        answer = self.server.answers.get(self.path)
        status, body = self.server.failure or ((200, answer) if answer else (404, {"error_code": 40403}))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
