"""A primary, a replica and three sentinels, which speak only TLS and ask for passwords."""

from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import redis
import trustme

from stream_app.embedded.processes import Child, free_port, listening
from stream_app.embedded.redis_server import find_redis

SERVICE = "Ratings-1"
PASSWORD = "secret-of-the-servers"
SENTINEL_PASSWORD = "secret-of-the-sentinels"


class Node(NamedTuple):
    port: int
    child: Child
    client: redis.Redis


class Watched(NamedTuple):
    primary: Node
    replica: Node
    sentinels: list[Node]
    settings: dict  # the table [redis]


@contextmanager
def watched_by_sentinels(folder):
    authority = trustme.CA()
    ca_file = folder / "ca.pem"
    key_file = folder / "key.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key_file)

    def start(password, lines, *flags):
        port = free_port()
        (home := folder / str(port)).mkdir()
        common = ["bind 127.0.0.1", "port 0", f"tls-port {port}", f"dir {home}", f"requirepass {password}"]
        tls = [f"tls-cert-file {key_file}", f"tls-key-file {key_file}", f"tls-ca-cert-file {ca_file}"]
        (home / "redis.conf").write_text("\n".join([*common, *tls, "tls-replication yes", *lines, ""]))
        child = Child([find_redis(), home / "redis.conf", *flags], home / "Redis server.log")
        stack.callback(child.kill)
        child.wait_until(lambda: listening(port))
        client = redis.Redis.from_url(f"rediss://:{password}@127.0.0.1:{port}?{query}", protocol=2)
        return Node(port, child, stack.enter_context(client))

    def knows_the_others(sentinel):
        state = sentinel.client.sentinel_masters()[SERVICE]
        return state["num-slaves"] == 1 and state["num-other-sentinels"] == 2

    query = f"ssl_ca_certs={ca_file}&ssl_certfile={key_file}"
    data = [f"masterauth {PASSWORD}", 'save ""', "repl-diskless-sync-delay 0"]
    with ExitStack() as stack:
        primary = start(PASSWORD, data)
        replica = start(PASSWORD, [*data, f"replicaof 127.0.0.1 {primary.port}"])
        replica.child.wait_until(lambda: replica.client.info()["master_link_status"] == "up")
        watch = [
            f"sentinel monitor {SERVICE} 127.0.0.1 {primary.port} 2",
            f"sentinel auth-pass {SERVICE} {PASSWORD}",
            f"sentinel down-after-milliseconds {SERVICE} 2000",
            f"sentinel failover-timeout {SERVICE} 3000",
        ]
        sentinels = [start(SENTINEL_PASSWORD, watch, "--sentinel") for _ in range(3)]
        primary.child.wait_until(lambda: all(map(knows_the_others, sentinels)))
        settings = {
            "url": f"rediss://:{PASSWORD}@{SERVICE}/1?{query}",
            "sentinels": ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in sentinels),
            "sentinel_password": SENTINEL_PASSWORD,
        }
        yield Watched(primary, replica, sentinels, settings)
