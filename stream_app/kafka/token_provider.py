"""aiokafka's side of a login by token.

It asks for a token at each new connection. It cannot log in again on an open one, so the broker closes that when the
token expires, and aiokafka opens another.
"""

import asyncio
from typing import Any

import aiokafka.conn
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from stream_app.errors import Outage
from stream_app.kafka.tokens import RETRY_SECONDS, tokens_for
from stream_app.settings import Kafka


class NoToken(KafkaConnectionError):  # type: ignore[misc]
    """aiokafka tries again after errors of its own. Any other would end its background tasks for good."""


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka

    async def token(self) -> str:
        try:
            token = await asyncio.to_thread(tokens_for(self._kafka).current)
        except Outage as outage:
            await asyncio.sleep(RETRY_SECONDS)  # or aiokafka would open dozens of connections a second
            raise NoToken(str(outage)) from None
        return token.value

    def extensions(self) -> dict[str, str]:
        return self._kafka.oauth.sasl_extensions


async def send_past_expiry(client: Any, node: int, request: Any) -> Any:
    """For a request that may be repeated. It is the first one after a token's end that finds its connection closed."""
    try:
        return await client.send(node, request)
    except KafkaConnectionError:
        return await client.send(node, request)


class Authenticator(aiokafka.conn.OAuthAuthenticator):  # type: ignore[misc]
    """aiokafka's own ignores the broker's answer, and so goes on to use a connection whose token was refused."""

    async def step(self, payload: bytes | None) -> object:
        if payload and payload != b"\0":  # a refusal: once acknowledged, it comes again as an error (RFC 7628, 3.2.3)
            return b"\x01", True
        return await super().step(payload)


aiokafka.conn.OAuthAuthenticator = Authenticator
