"""The faults of a chaos run. Each strikes every service at once, and is over for the faulty part when it returns."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka.admin import AdminClient, NewPartitions

from stream_app.ranking.lease import LEASE_SECONDS
from tests.harness.replication import follow, promote


class Faults:
    """Workers reach `redis` through `proxy`. `start_redis` starts one more empty server."""

    def __init__(self, services, unkeyed_topics, kafka, redis, proxy, start_redis, chance):
        self.services = services
        self.unkeyed_topics = unkeyed_topics
        self.kafka = kafka
        self.redis = redis
        self.proxy = proxy
        self.start_redis = start_redis
        self.chance = chance
        self.recoveries = {"kill": [], "failover": []}  # seconds from each until ingest and ranking had resumed

    def schedule(self, rounds):
        """Every fault in a seeded order, `rounds` times. A wipe comes early, or its replay would hide others' harm."""
        elsewhere = [self.kill_ranker, self.kill_other_worker, self.freeze_ranker]
        elsewhere += [self.add_partitions, self.restart_kafka]
        of_redis = [self.restart_redis, self.restore_old_snapshot]
        of_redis += [self.fail_over_and_demote, self.fail_over_unannounced, self.fail_over_from_a_frozen_primary]
        for _ in range(rounds):
            first = self.chance.choice(elsewhere)
            rest = [fault for fault in elsewhere + of_redis if fault != first]
            self.chance.shuffle(rest)
            yield from (first, self.wipe_redis, *rest)

    def kill_ranker(self):
        self._kill(self._rankers())

    def kill_other_worker(self):
        rankers = self._rankers()
        others = [[worker for worker in service.running if worker not in rankers] for service in self.services]
        self._kill([self.chance.choice(workers) for workers in others])

    def freeze_ranker(self):
        """Past its lease and its session, so that it wakes holding batches and boards that others have moved on."""
        frozen = self._rankers()
        for worker in frozen:
            worker.process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 5)
        for worker in frozen:
            worker.process.send_signal(signal.SIGCONT)

    def add_partitions(self):
        """Not to a keyed topic, where that would part a row's changes and lose their order."""
        service = self.services[0]
        admin = AdminClient(service.client)
        for topic in self.unkeyed_topics:
            count = len(service.wait_until(lambda topic=topic: service.ends(topic)))
            admin.create_partitions([NewPartitions(topic, count + 2)])[topic].result(60)

    def restart_kafka(self):
        self.kafka.child.kill()
        self.kafka.start()
        for service in self.services:
            service.wait_until(service.ends, 120)

    def restart_redis(self):
        self._restart_from(self._save())

    def wipe_redis(self):
        self._command("FLUSHALL")

    def restore_old_snapshot(self):
        """Only seconds old, so that its replay does not mend what earlier faults may have done."""
        snapshot = self._save()
        time.sleep(5)
        self._restart_from(snapshot)

    def fail_over_and_demote(self):
        replica = self._replica()
        promote(replica)
        follow(self.redis, replica)
        self._move_address_to(replica)

    def fail_over_unannounced(self):
        """The old primary goes on taking writes from whoever stays connected."""
        replica = self._replica()
        promote(replica)
        self._move_address_to(replica)

    def fail_over_from_a_frozen_primary(self):
        """Its sockets stay open, and its last second of writes is lost."""
        replica = self._replica()
        promote(replica)
        time.sleep(1)
        self.redis.child.process.send_signal(signal.SIGSTOP)
        self._move_address_to(replica)

    def _replica(self):
        self._rankers()  # so that an earlier fault's replay is not timed as part of this one
        replica = self.start_redis()
        follow(replica, self.redis)
        return replica

    def _move_address_to(self, new):
        old = self.redis
        self.redis = new
        self.proxy.target = new.port
        for service in self.services:
            service.configure()  # a new reader, which cannot mistake the old server's progress for recovery
        self._time_recovery("failover")
        old.child.kill()

    def _command(self, name):
        def send():
            with service.reader.redis() as client:
                return client.execute_command(name)

        service = self.services[0]
        service.wait_until(send)

    def _save(self):
        self._command("SAVE")
        return (self.redis.folder / "dump.rdb").read_bytes()

    def _restart_from(self, snapshot):
        self.redis.child.kill()
        (self.redis.folder / "dump.rdb").write_bytes(snapshot)
        time.sleep(self.chance.uniform(0, 2))
        self.redis.start()

    def _rankers(self):
        return self._for_each_service(lambda service: service.wait_until(lambda: _live_ranker(service), 120))

    def _kill(self, victims):
        for victim in victims:
            victim.kill()
        self._time_recovery("kill")
        self._for_each_service(_add_worker)

    def _time_recovery(self, kind):
        began = time.monotonic()
        counting = max(self._for_each_service(_wait_until_resumed)) - began
        ranking = time.monotonic() - began
        print(f"         ingest had caught up after {counting:.1f} s, and ranking after {ranking:.1f} s", flush=True)
        self.recoveries[kind].append(ranking)

    def _for_each_service(self, work):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(work, self.services))


def _live_ranker(service):
    ranker = service.reader.status().ranker
    return ranker and ranker.state == "live" and _worker_named(service, ranker.worker)


def _worker_named(service, name):
    return next((worker for worker in service.running if name.endswith(f":{worker.process.pid}")), None)


def _wait_until_resumed(service):
    """Until every partition of ratings has counted a record sent from now on, and a board was published after that.

    Returns when the first of these held.
    """
    reader = service.reader
    ends = service.wait_until(lambda: service.ends(service.settings.kafka.ratings_topic))

    def counting():
        offsets = reader.offsets()
        return all(offsets.get(partition, -1) > end for partition, end in ends.items())

    service.wait_until(counting)
    counted_at = time.monotonic()
    counted_at_ms = time.time() * 1000
    service.wait_until(lambda: _live_ranker(service) and max(reader.versions().values(), default=0) > counted_at_ms)
    return counted_at


def _add_worker(service):
    def at_work():
        return [_worker_named(service, worker.name) for worker in service.reader.status().workers if worker.partitions]

    fresh = service.launch()
    service.wait_until(lambda: fresh in at_work())
