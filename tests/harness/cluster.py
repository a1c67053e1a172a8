"""Real Redis Clusters."""

from contextlib import ExitStack, contextmanager

import redis

from stream_app.embedded.processes import free_port
from stream_app.embedded.redis_server import RedisServer
from tests.harness.replication import ask, redis_in, wait_in_step

SLOTS = 16384


@contextmanager
def redis_cluster(folder):
    """Three primaries."""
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
def one_shard_cluster(folder, replicas):
    """A primary that has every slot, and then its replicas, in step with it."""
    with ExitStack() as stack:
        buses = [free_port() for _ in range(1 + replicas)]
        options = "--cluster-enabled", "yes", "--cluster-port"
        nodes = [stack.enter_context(redis_in(folder, *options, str(bus))) for bus in buses]
        ask(nodes[0], "CLUSTER", "ADDSLOTSRANGE", 0, SLOTS - 1)
        primary_id = ask(nodes[0], "CLUSTER", "MYID")
        for node in nodes[1:]:
            ask(node, "CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
            node.child.wait_until(lambda node=node: primary_id in ask(node, "CLUSTER", "NODES"))
            ask(node, "CLUSTER", "REPLICATE", primary_id)
            wait_in_step(node, nodes[0])
        nodes[0].child.wait_until(lambda: all("cluster_state:ok" in ask(node, "CLUSTER", "INFO") for node in nodes))
        ask(nodes[0], "SET", "first", "write")  # a replica is not listed until it has had one
        nodes[0].child.wait_until(lambda: len(ask(nodes[0], "CLUSTER", "SLOTS")[0][2:]) == len(nodes))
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
