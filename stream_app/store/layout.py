"""The settings that stored data depends on, and the checks before anything is written."""

import secrets

import msgspec
from redis import exceptions

from stream_app.errors import BadInput, PunditError
from stream_app.settings import Settings
from stream_app.settings.source import fields_in
from stream_app.store.connection import Connection
from stream_app.store.contents import holds_records, whole_set
from stream_app.store.heartbeats import heartbeats

FORMAT = 2
REBUILD = "or rebuild in a new namespace (see docs/operations.md)"


class Layout(msgspec.Struct, frozen=True):
    format: int
    scale: tuple[float, ...]
    shards: int
    boards: tuple[str, ...]  # the templates that ratings fill in. Format 1 has the fixed boards here too.
    repeats: str
    rows: bool  # whether a rating is a database row
    importing: str | None = None  # the id of an export that is only partly here
    migrating: bool = False  # whether some ratings are still in format 1

    @classmethod
    def of(cls, settings: Settings) -> Layout:
        source = settings.input
        templates = tuple(sorted(source.templates))
        rows = source.format == "debezium"
        return cls(FORMAT, settings.scale.values, settings.redis.shards, templates, source.repeats, rows)

    @property
    def templates(self) -> list[str]:
        return [board for board in self.boards if fields_in(board)]

    @property
    def fixed_boards(self) -> list[str]:
        return [board.format() for board in self.boards if not fields_in(board)]

    def described(self) -> dict[str, str]:
        step = self.scale[1] - self.scale[0]
        return {
            "scale": f"{self.scale[0]:g}:{self.scale[-1]:g}:{step:g}",
            "the templates in input.boards": msgspec.json.encode(self.templates).decode(),
            "input.repeats": self.repeats,
            "input.format": "debezium" if self.rows else "other than debezium",
            "redis.shards": str(self.shards),
        }


def decode_layout(stored: bytes, holder: str) -> Layout:
    found = msgspec.json.decode(stored)["format"]
    if found > FORMAT:
        raise PunditError(
            f"{holder} is in format {found}, and this release reads up to {FORMAT}. Upgrade pundit-stream."
        )
    return msgspec.json.decode(stored, type=Layout)


def stored_layout(redis: Connection) -> Layout | None:
    with redis() as client:
        stored = client.get(redis.control.layout)
    return decode_layout(stored, f"The namespace {redis.settings.namespace}") if stored else None


def require_same(stored: Layout, wanted: Layout, holder: str, otherwise: str = REBUILD) -> None:
    for (name, was), now in zip(stored.described().items(), wanted.described().values(), strict=True):
        if was != now:
            fix = "or move the data with pundit export and pundit import" if name == "redis.shards" else otherwise
            raise BadInput(f"{holder} was written with {name} {was}, but the settings say {now}. Set it back, {fix}.")


def ensure_layout(redis: Connection) -> None:
    """Record the layout in a new namespace, or refuse settings that would corrupt an existing one."""
    wanted = Layout.of(redis.settings)
    with redis() as client:
        if not client.exists(redis.control.layout) and any(client.exists(shard.offsets) for shard in redis.shards):
            demand_restatement(redis)  # a cluster has lost the ranker's slot, though no rating
        stored = client.set(redis.control.layout, msgspec.json.encode(wanted), nx=True, get=True)
    if stored:
        require_usable(redis, decode_layout(stored, f"The namespace {redis.settings.namespace}"))


def require_usable(redis: Connection, layout: Layout) -> None:
    """Refuse a stored layout that is not readable, or not what the settings say."""
    require_readable(redis, layout)
    require_same(layout, Layout.of(redis.settings), f"The namespace {redis.settings.namespace}")


def require_readable(redis: Connection, layout: Layout) -> None:
    """Refuse a namespace whose single ratings are not all there, in this format."""
    holder = f"The namespace {redis.settings.namespace}"
    if layout.importing:
        raise PunditError(f"{holder} holds an unfinished import. Run pundit import again with the same file.")
    if layout.migrating:
        raise PunditError(f"{holder} is only partly migrated from format 1. Run pundit migrate again.")
    if layout.format < FORMAT:
        raise PunditError(f"{holder} is in format 1, which 0.1.0 wrote. Stop its workers, and run pundit migrate.")


def mend_unused_layout(redis: Connection, stored: Layout) -> None:
    """Let new settings replace those of workers that stopped before they stored any record."""
    wanted = Layout.of(redis.settings)
    if stored == wanted or stored.importing or stored.migrating or stored.shards != wanted.shards:
        return
    if is_unused(redis):
        replace_layout(redis, wanted)


def is_unused(redis: Connection) -> bool:
    """Whether the namespace has stored no record, and has no worker."""
    with redis() as client:
        used = any(client.exists(shard.boards, shard.totals) for shard in redis.shards)
    return not (used or holds_records(redis)) and not any(worker.alive for worker in heartbeats(redis))


def replace_layout(redis: Connection, layout: Layout) -> None:
    """For an unused namespace, where a ranker may have published the old boards, empty."""
    keys = redis.control
    tops = [keys.top + board.decode() for board in whole_set(redis, keys.boards)]
    with redis() as client:
        client.delete(keys.boards, keys.versions, keys.announced, keys.bookmarks, keys.caught_up, *tops)
        client.delete(redis.shards[0].held)
        client.set(keys.layout, msgspec.json.encode(layout))


def demand_restatement(redis: Connection) -> None:
    """Tell the ranker that Redis no longer knows what consumers have seen."""
    with redis() as client:
        client.hset(redis.control.ledger, "restate", secrets.token_hex(8))


def check_server(redis: Connection) -> None:
    """Refuse a server that would evict our keys, or stop a script halfway."""
    where = f"Redis at {redis.settings.redis.address}"
    for info in _server_infos(redis):
        if int(str(info.get("redis_version", 7)).split(".")[0]) < 7:
            raise PunditError(f"{where} is version {info['redis_version']}. Use Redis 7 or newer, or Valkey.")
        # volatile-* evicts only keys that expire: the lease, whose loss is noticed.
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            raise PunditError(f"{where} may evict ratings: its maxmemory-policy is {policy}. Set it to noeviction.")
    for prefix in (redis.control.prefix, *(shard.prefix for shard in redis.shards)):
        if denied := redis.run("permissions", [prefix + "any"]):
            commands = ", ".join(command.decode() for command in denied)
            raise PunditError(f"{where} does not let this user run {commands} on {prefix}*. Grant that in its ACL.")


def _server_infos(redis: Connection) -> list[dict[str, str]]:
    with redis() as client:
        nodes = [node.redis_connection for node in client.get_primaries()] if redis.settings.redis.cluster else [client]
        try:
            return [node.info() for node in nodes]
        except exceptions.ResponseError:  # a managed server may not tell
            return []
