"""Where the settings lead at this moment: to one server, to the primary that sentinels name, or into a cluster.

Each search uses new sockets, so it meets what a process that started now would meet.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import redis
from redis import exceptions

from stream_app.errors import BadInput, Outage
from stream_app.settings import Redis
from stream_app.store.client_options import Options, sentinel_options, server_options

Address = tuple[str, int]
BAD_URL = (
    "Bad setting redis.url. Write it as redis://user:password@host:6379/0, with a database that exists, "
    "only redis-py's options, and special characters in the password percent-encoded."
)


class Target(NamedTuple):
    options: Options
    identity: object  # differs after a failover; None if the server does not tell


class DetachedReplica(Outage):
    """The server answers, but its data is no longer kept up to date."""


class SentinelDown(Outage):
    """One sentinel gives no usable answer."""


class Discovery:
    """`readable_key` is any key that the user may read. Threads may share it."""

    def __init__(self, settings: Redis, readable_key: str) -> None:
        self._settings = settings
        self._readable_key = readable_key
        self._sentinels = settings.sentinel_addresses  # the one that last answered comes first
        self._cluster_nodes: list[Address] = []  # as last seen, for when the node in the URL is down

    def find(self) -> Target:
        try:
            options = server_options(self._settings)
            if self._settings.sentinels:
                return self._find_through_sentinels(options)
            if self._settings.cluster:
                return self._find_cluster(options)
            return self._find_server(options)
        except ValueError, TypeError:  # its text may quote the password
            raise BadInput(BAD_URL) from None
        except exceptions.ResponseError as error:
            if re.search("DB index|SELECT", str(error)):
                raise BadInput(BAD_URL) from None
            raise

    def open_client(self, target: Target) -> Any:
        if not self._settings.cluster:
            return _client(target.options)
        return redis.RedisCluster(**{name: value for name, value in target.options.items() if name != "db"})

    def _find_server(self, options: Options) -> Target:
        info = _greet(options)
        if info.get("master_link_status") == "down":
            raise DetachedReplica(
                f"Redis at {self._settings.address} is a replica that has lost its primary, so its data may be old. "
                "Check that redis.url leads to the primary."
            )
        return Target(options, info.get("run_id"))

    def _find_through_sentinels(self, options: Options) -> Target:
        def through(sentinel: Address) -> Target:
            host, port = self._ask_sentinel(sentinel)
            primary = options | {"host": host, "port": port}
            info = _greet(primary)
            if info.get("role") == "slave":
                raise Outage(f"The sentinels name {host}:{port} as the primary, but it is a replica for now.")
            self._sentinels = [sentinel, *(other for other in self._sentinels if other != sentinel)]
            return Target(primary, info.get("run_id"))

        return _first_answer(through, self._sentinels)

    def _ask_sentinel(self, sentinel: Address) -> Address:
        host, port = sentinel
        service = self._settings.sentinel_service
        where = f"the sentinel at {host}:{port}"
        try:
            with _client(sentinel_options(self._settings) | {"host": host, "port": port}) as client:
                primary = client.sentinel_get_master_addr_by_name(service, return_responses=True)
        except exceptions.AuthenticationError:
            raise Outage(
                f"Cannot log in to {where}. Check redis.sentinel_username and the sentinels' password."
            ) from None
        except exceptions.RedisError as error:
            raise SentinelDown(f"Cannot ask {where}: {str(error).rstrip('. ')}. Check redis.sentinels.") from None
        if not primary:
            raise Outage(f"No primary named {service} is known to {where}. Check the name in redis.url.")
        return primary[0].decode(), int(primary[1])

    def _find_cluster(self, options: Options) -> Target:
        def through(node: Address) -> Target:
            entry = options | {"host": node[0], "port": node[1]}
            with _client(entry) as client:
                if _info(client).get("cluster_enabled") == 0:
                    raise Outage(f"Redis at {self._settings.address} is not a cluster. Remove redis.cluster.")
                with suppress(exceptions.AskError):  # or MOVED
                    client.exists(self._readable_key)  # a node that is cut off from the others says CLUSTERDOWN
                slots = client.execute_command("CLUSTER SLOTS")
            # A range of slots is its first, its last, its primary and its replicas. A node is its host, port and id.
            members = (member for _, _, *owners in slots for member in owners)
            self._cluster_nodes = list({((host or b"").decode() or node[0], port) for host, port, *_ in members})
            return Target(entry, {tuple(primary[:3]) for _, _, primary, *_ in slots})

        given = (options.get("host", "localhost"), options.get("port", 6379))
        return _first_answer(through, dict.fromkeys([given, *self._cluster_nodes]))


def run_id(server: Any) -> object:
    """What tells this run of a server from every other, or None."""
    return _info(server).get("run_id")


def _first_answer(ask: Callable[[Address], Target], addresses: Iterable[Address]) -> Target:
    """If none gives one, raises the first failure. A sentinel that is down comes last, as it explains the least."""
    failures: list[Exception] = []
    for address in addresses:
        try:
            return ask(address)
        except (exceptions.RedisError, Outage) as failure:
            failures.append(failure)
    raise min(failures, key=lambda failure: isinstance(failure, SentinelDown))


def _client(options: Options) -> Any:
    return redis.Redis.from_pool(redis.ConnectionPool(**options))


def _greet(options: Options) -> dict[str, Any]:
    with _client(options) as client:
        return _info(client)


def _info(client: Any) -> dict[str, Any]:
    client.ping()  # so that a refusal of the connection is not taken for one of INFO
    try:
        return dict(client.info())
    except exceptions.ResponseError:  # a managed server may not tell
        return {}
