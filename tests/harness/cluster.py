"""A real Redis Cluster of three primaries."""

from contextlib import ExitStack, contextmanager

import redis

from stream_app.embedded.processes import free_port
from stream_app.embedded.redis_server import RedisServer

SLOTS = 16384


@contextmanager
def redis_cluster(folder):
    with ExitStack() as stack:
        nodes, clients = [], []
        for number in range(3):
            (home := folder / f"node{number}").mkdir()
            bus = free_port()
            nodes.append(stack.enter_context(RedisServer(home, "--cluster-enabled", "yes", "--cluster-port", str(bus))))
            clients.append(client := stack.enter_context(redis.Redis.from_url(nodes[-1].url)))
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", number * SLOTS // 3, (number + 1) * SLOTS // 3 - 1)
            if number:
                clients[0].execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[-1].port, bus)
        nodes[0].child.wait_until(lambda: all(c.cluster("INFO")["cluster_state"] == "ok" for c in clients))
        yield nodes


@contextmanager
def slot_moving(nodes, tag):
    """Moves a hash tag's slot to the next node, and stops halfway for the duration."""
    clients = [redis.Redis.from_url(node.url, decode_responses=True) for node in nodes]
    slot = clients[0].execute_command("CLUSTER", "KEYSLOT", tag)
    owner = next(n for n, client in enumerate(clients) if client.execute_command("CLUSTER", "COUNTKEYSINSLOT", slot))
    source, target = clients[owner], clients[owner - 1]
    source_id, target_id = (client.execute_command("CLUSTER", "MYID") for client in (source, target))

    def move(keys):
        source.execute_command("MIGRATE", "127.0.0.1", nodes[owner - 1].port, "", 0, 5000, "KEYS", *keys)

    def keys():
        return source.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 1000)

    target.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
    source.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
    move([key for key in keys() if key.endswith(":all")])
    yield
    move(keys())
    for client in target, source, clients[owner - 2]:
        client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", target_id)
