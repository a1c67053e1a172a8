"""The faults of a chaos run. Each is over, as far as the faulty part goes, when it returns."""

import signal
import time

from confluent_kafka.admin import AdminClient, NewPartitions

from stream_app.ranking.lease import LEASE_SECONDS


class Faults:
    def __init__(self, service, kafka, redis, chance):
        self.service, self.kafka, self.redis, self.chance = service, kafka, redis, chance
        self.recoveries = []  # seconds from each kill until ingest and ranking had resumed
        self._old_snapshot = None

    def schedule(self, rounds):
        """Every fault in a seeded order, `rounds` times. A wipe comes early, or its replay would hide others' harm."""
        faults = [self.kill_ranker, self.kill_other_worker, self.freeze_ranker, self.add_partitions]
        faults += [self.restart_kafka, self.restart_redis, self.restore_old_snapshot]
        for _ in range(rounds):
            first, *rest = self.chance.sample(faults, len(faults))
            yield from (self.take_snapshot, first, self.wipe_redis, *rest)

    def counted_once(self):
        """Whether the first slice of shard 0 has counted as many records as its offsets say, at this instant."""

        def read():
            with self.service.reader.redis() as client:
                shard = self.service.reader.redis.shards[0]
                return (
                    client.pipeline()
                    .hget(shard.tallies, "records")
                    .hgetall(shard.offsets)
                    .hgetall(shard.ahead)
                    .execute()
                )

        records, offsets, ahead = self.service.wait_until(read)
        return int(records or 0) == sum(int(slices.split(b",")[0]) for slices in (offsets | ahead).values())

    def take_snapshot(self):
        self._old_snapshot = self._save().read_bytes()

    def kill_ranker(self):
        self._kill(self._ranker())

    def kill_other_worker(self):
        ranker = self._ranker()
        self._kill(self.chance.choice([worker for worker in self.service.running if worker is not ranker]))

    def freeze_ranker(self):
        """Past its lease and its session, so that it wakes holding batches and boards that others have moved on."""
        frozen = self._ranker().process
        frozen.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 5)
        frozen.send_signal(signal.SIGCONT)

    def add_partitions(self):
        topic, admin = self.service.settings.kafka.ratings_topic, AdminClient(self.service.client)
        count = self.service.wait_until(lambda: len(self.service.ends()))
        admin.create_partitions([NewPartitions(topic, count + 2)])[topic].result(60)

    def restart_kafka(self):
        self.kafka.child.kill()
        self.kafka.start()
        self.service.wait_until(self.service.ends, 120)

    def restart_redis(self):
        self._restart_from(self._save().read_bytes())

    def wipe_redis(self):
        self.service.wait_until(lambda: self._command("FLUSHALL"))

    def restore_old_snapshot(self):
        self._restart_from(self._old_snapshot)

    def _command(self, name):
        with self.service.reader.redis() as client:
            return client.execute_command(name)

    def _save(self):
        self.service.wait_until(lambda: self._command("SAVE"))
        return self.redis.folder / "dump.rdb"

    def _restart_from(self, snapshot):
        self.redis.child.kill()
        (self.redis.folder / "dump.rdb").write_bytes(snapshot)
        time.sleep(self.chance.uniform(0, 2))
        self.redis.start()

    def _live_ranker(self):
        ranker = self.service.reader.status().ranker
        return ranker and ranker.state == "live" and self._worker_named(ranker.worker)

    def _ranker(self):
        return self.service.wait_until(self._live_ranker, 120)

    def _worker_named(self, name):
        return next((worker for worker in self.service.running if name.endswith(f":{worker.process.pid}")), None)

    def _kill(self, victim):
        service, reader = self.service, self.service.reader
        victim.kill()
        killed, ends = time.monotonic(), service.wait_until(service.ends)
        service.wait_until(lambda: all(reader.offsets().get(partition, -1) > end for partition, end in ends.items()))
        resumed = time.time() * 1000
        service.wait_until(lambda: self._live_ranker() and max(reader.versions().values()) > resumed)
        self.recoveries.append(time.monotonic() - killed)
        fresh = service.launch()
        service.wait_until(
            lambda: fresh in [self._worker_named(w.name) for w in reader.status().workers if w.partitions]
        )
