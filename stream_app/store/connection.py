"""The connection to Redis, its scripts, and which failures count as an outage."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from redis import exceptions

from stream_app.errors import Outage, PunditError
from stream_app.settings import Settings
from stream_app.store.discovery import Discovery, run_id
from stream_app.store.failover import Failover
from stream_app.store.keys import ControlKeys, ShardKeys
from stream_app.store.scripts import source_of

SCAN_STEP = 2000
SERVER_LOST = (  # after these, another server may have taken over
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.ReadOnlyError,
)
UNAVAILABLE_REPLIES = ("BUSY", "MISCONF", "NOREPLICAS", "MASTERDOWN", "OOM", "READONLY")


class Connection:
    """A namespace in one Redis or one cluster. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.control = ControlKeys(settings.namespace)
        self.shards = [ShardKeys(settings.namespace, shard) for shard in range(settings.redis.shards)]
        self._where = f"Redis at {settings.redis.address}"
        self._failover = Failover(Discovery(settings.redis, self.control.layout))
        self._scripts: dict[str, Any] = {}

    @contextmanager
    def __call__(self) -> Iterator[Any]:
        """The client, with its failures turned into messages. It is for this block only: a failover replaces it."""
        with self._failures_explained():
            session = self._failover.session()
            try:
                yield session.client
            except SERVER_LOST:
                self._failover.discard(session)
                raise

    def run(self, script: str, keys: Sequence[str], *arguments: object) -> Any:
        """Call lua/`script`.lua."""
        with self() as client:
            # Scripts also reach keys that they cannot declare. With one that never exists among those they do,
            # a cluster answers TRYAGAIN while the slot is moving, rather than fail halfway.
            return self._script(script, client)([*keys, keys[0] + ":absent"], arguments, client)

    def _script(self, name: str, client: Any) -> Any:
        if name not in self._scripts:
            self._scripts[name] = client.register_script(source_of(name))
        return self._scripts[name]

    def scan_hash(self, key: str | bytes) -> Iterator[dict[bytes, bytes]]:
        """A hash in short steps. A field may come twice."""
        return self._scan("hscan", key)

    def scan_set(self, key: str) -> Iterator[list[bytes]]:
        return self._scan("sscan", key)

    def scan_scores(self, key: str) -> Iterator[list[tuple[bytes, float]]]:
        return self._scan("zscan", key)

    def scan_keys(self, prefix: str) -> Iterator[list[bytes]]:
        """The keys of one slot that start so, in short steps. A key may come twice."""
        server = self.server_of(prefix)
        cursor = None
        while cursor != 0:
            with self() as client:
                cursor, keys = self._node_of(client, prefix).scan(cursor or 0, f"{prefix}*", SCAN_STEP)
            yield keys
        self.require_same_server(prefix, server)

    def _scan(self, command: str, key: str | bytes) -> Iterator[Any]:
        with self() as client:
            cursor, page = getattr(client, command)(key, 0, count=SCAN_STEP)
        if not cursor:
            yield page
            return
        server = self.server_of(key)
        yield page
        while cursor:
            with self() as client:
                cursor, page = getattr(client, command)(key, cursor, count=SCAN_STEP)
            yield page
        self.require_same_server(key, server)

    def require_same_server(self, key: str | bytes, server: object) -> None:
        if self.server_of(key) != server:  # a cursor means nothing to another server, which skips fields silently
            raise Outage(f"{self._where} restarted or failed over in the middle of a read. Try again.")

    def server_of(self, key: str | bytes) -> object:
        """Tells one run of the server that holds the key from any other."""
        with self() as client:
            return run_id(self._node_of(client, key))

    def _node_of(self, client: Any, key: str | bytes) -> Any:
        return client.get_redis_connection(client.get_node_from_key(key)) if self.settings.redis.cluster else client

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        where = self._where
        try:
            yield
        except exceptions.AuthenticationError:
            password = "redis.password_file" if self.settings.redis.password_file else "redis.url"
            raise Outage(
                f"{where} refused the login. Check the user in redis.url and the password in {password}."
            ) from None
        except exceptions.NoPermissionError as error:
            raise PunditError(f"{where} refused a command: {error}. Grant it in the user's ACL.") from None
        except exceptions.MovedError:
            raise PunditError(f"{where} is a cluster. Set redis.cluster = true.") from None
        except exceptions.OutOfMemoryError:
            raise Outage(f"{where} is out of memory. Raise its maxmemory.") from None
        except exceptions.ReadOnlyError:
            raise Outage(f"{where} is a read-only replica. Check that redis.url leads to the primary.") from None
        except (*SERVER_LOST, exceptions.TryAgainError) as error:
            raise Outage(f"Cannot use {where}: {str(error).rstrip('.')}. Start it, or check redis.url.") from None
        except exceptions.ResponseError as error:
            if str(error).startswith(UNAVAILABLE_REPLIES):
                raise Outage(f"Cannot use {where}: {error}") from None
            raise
