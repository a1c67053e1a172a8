"""An OIDC issuer on loopback that grants signed tokens for client credentials."""

import json
import ssl
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from stream_app.embedded.processes import free_port

CLIENT = "app"
SECRET = "horse battery+staple/%:"  # with characters that must be escaped on the way
KEY = rsa.generate_private_key(65537, 2048)


def _base64(data):
    return urlsafe_b64encode(data).rstrip(b"=").decode()


def public_keys():
    """The JWKS document with which a broker checks the tokens."""
    modulus = KEY.public_key().public_numbers().n.to_bytes(256)
    return json.dumps({"keys": [{"kty": "RSA", "kid": "1", "alg": "RS256", "n": _base64(modulus), "e": "AQAB"}]})


def _signed(claims):
    text = ".".join(_base64(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
    return f"{text}.{_base64(KEY.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


class Issuer:
    """Tokens last `lifetime` seconds. While `answer` holds a status and a body, it gives those in their place."""

    def __init__(self, certificate=None):
        self.lifetime = 300
        self.audience = "kafka"
        self.answer = None
        self.forms = []  # of the requests that were granted
        self.tokens = []
        self.last_expiry = 0
        self._certificate = certificate
        self._port = free_port()
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._port}/token"

    def settings(self, **changes):
        return {"token_url": self.url, "client_id": CLIENT, "client_secret": SECRET} | changes

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.issuer = self
        if self._certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            self._certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def respond(self, authorization, form):
        if self.answer:
            return self.answer
        client, secret = map(unquote_plus, b64decode(authorization.removeprefix("Basic ")).decode().split(":"))
        if (client, secret, form["grant_type"]) != (CLIENT, SECRET, "client_credentials"):
            return 401, json.dumps({"error": "invalid_client", "error_description": f"No secret {secret} is known"})
        self.last_expiry = time.time() + self.lifetime
        claims = {"sub": client, "iss": "tests", "aud": self.audience, "iat": int(time.time())}
        token = _signed(claims | {"exp": int(self.last_expiry) + 1})
        self.forms.append(form)
        self.tokens.append(token)
        return 200, json.dumps({"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, body = self.server.issuer.respond(self.headers["Authorization"], form)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
