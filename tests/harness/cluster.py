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
