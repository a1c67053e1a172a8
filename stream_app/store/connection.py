"""The connection to Redis, its scripts, and which failures count as an outage."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from stream_app.errors import BadInput, Outage, PunditError
from stream_app.settings import Settings
from stream_app.store.keys import ControlKeys, ShardKeys

TIMEOUT = 3.0
SCAN_STEP = 2000
SCRIPTS = Path(__file__).with_name("lua")
UNAVAILABLE = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.ReadOnlyError,
    exceptions.OutOfMemoryError,
    exceptions.TryAgainError,
)
UNAVAILABLE_REPLIES = ("BUSY", "MISCONF", "NOREPLICAS", "MASTERDOWN", "OOM", "READONLY")


class Connection:
    """A namespace in one Redis or one cluster. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.control = ControlKeys(settings.namespace)
        self.shards = [ShardKeys(settings.namespace, shard) for shard in range(settings.redis.shards)]
        self._client: Any = None
        self._scripts: dict[str, Any] = {}

    @contextmanager
    def __call__(self) -> Iterator[Any]:
        """The client, with its failures turned into messages."""
        where = f"Redis at {self.settings.redis.address}"
        try:
            self._client = self._client or self._connect()
            yield self._client
        except exceptions.AuthenticationError:
            raise Outage(f"{where} refused the login. Check the user and password in redis.url.") from None
        except exceptions.NoPermissionError as error:
            raise PunditError(f"{where} refused a command: {error}. Grant it in the user's ACL.") from None
        except exceptions.MovedError:
            raise PunditError(f"{where} is a cluster. Set redis.cluster = true.") from None
        except exceptions.OutOfMemoryError:
            raise Outage(f"{where} is out of memory. Raise its maxmemory.") from None
        except UNAVAILABLE as error:
            raise Outage(f"Cannot use {where}: {str(error).rstrip('.')}. Start it, or check redis.url.") from None
        except exceptions.ResponseError as error:
            if str(error).startswith(UNAVAILABLE_REPLIES):
                raise Outage(f"Cannot use {where}: {error}") from None
            raise

    def run(self, script: str, keys: Sequence[str], *arguments: object) -> Any:
        """Call lua/`script`.lua."""
        with self() as client:
            if script not in self._scripts:
                self._scripts[script] = client.register_script((SCRIPTS / f"{script}.lua").read_bytes())
            # Scripts also reach keys that they cannot declare. With one that never exists among those they do,
            # a cluster answers TRYAGAIN while the slot is moving, rather than fail halfway.
            return self._scripts[script]([*keys, keys[0] + ":absent"], arguments)

    def scan_hash(self, key: str | bytes) -> Iterator[dict[bytes, bytes]]:
        """A hash in short steps. A field may come twice."""
        return self._scan("hscan", key)

    def scan_set(self, key: str) -> Iterator[list[bytes]]:
        return self._scan("sscan", key)

    def scan_scores(self, key: str) -> Iterator[list[tuple[bytes, float]]]:
        return self._scan("zscan", key)

    def _scan(self, command: str, key: str | bytes) -> Iterator[Any]:
        cursor = None
        while cursor != 0:
            with self() as client:
                cursor, page = getattr(client, command)(key, cursor or 0, count=SCAN_STEP)
            yield page

    def _connect(self) -> Any:
        kind: Any = redis.RedisCluster if self.settings.redis.cluster else redis.Redis
        try:
            client = kind.from_url(
                self.settings.redis.url,
                protocol=2,
                socket_timeout=TIMEOUT,
                socket_connect_timeout=TIMEOUT,
                retry=Retry(NoBackoff(), 0),  # only the caller knows whether a call may be repeated
            )
            client.ping()
        except (ValueError, TypeError, exceptions.ResponseError) as error:  # its text may quote the password
            if isinstance(error, exceptions.ResponseError) and not re.search("DB index|SELECT", str(error)):
                raise
            raise BadInput(
                "Bad setting redis.url. Write it as redis://user:password@host:6379/0, with a database that exists, "
                "only redis-py's options, and special characters in the password percent-encoded."
            ) from None
        return client
