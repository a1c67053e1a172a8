"""Real Redis servers that replicate each other."""

import tempfile
from pathlib import Path

import redis

from stream_app.embedded.redis_server import RedisServer


def redis_in(folder, *options):
    """A server, not yet started, with a folder of its own inside `folder`. Its replicas need not wait to sync."""
    return RedisServer(Path(tempfile.mkdtemp(dir=folder)), "--repl-diskless-sync-delay", "0", *options)


def ask(server, *command):
    with redis.Redis.from_url(server.url, decode_responses=True, protocol=2) as client:
        return client.execute_command(*command)


def follow(replica, primary):
    ask(replica, "REPLICAOF", "127.0.0.1", primary.port)
    wait_in_step(replica, primary)


def wait_in_step(replica, primary):
    """Until the replica has all that the primary has now."""
    written = ask(primary, "INFO")["master_repl_offset"]

    def in_step():
        info = ask(replica, "INFO")
        return info.get("master_link_status") == "up" and info["slave_repl_offset"] >= written

    replica.child.wait_until(in_step)


def promote(replica):
    ask(replica, "REPLICAOF", "NO", "ONE")
