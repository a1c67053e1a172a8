"""Apache Kafka as one KRaft node on loopback, for tests and benchmarks. It needs Java 25 and Maven.

Run as a module, it serves on a free port until Ctrl-C.
"""

import fcntl
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from stream_app.embedded.processes import Child, free_port, listening
from stream_app.embedded.redis_server import cache_folder
from stream_app.errors import PunditError

POM = Path(__file__).with_name("pom.xml")
CLUSTER_ID = "pundit-stream-testingA"  # any 16 bytes in base 64
QUICK_START = "-XX:TieredStopAtLevel=1"  # Java's optimising compiler would take more CPU than a short life repays
FULL_SPEED = "-XX:TieredStopAtLevel=4"  # Java's own default, for `java_options`


def java(pom: Path = POM) -> list[str]:
    """The command that runs a class from the jars that `pom` names, which are fetched into the user's cache once."""
    if missing := [tool for tool in ("java", "mvn") if not shutil.which(tool)]:
        raise PunditError(f"Apache Kafka needs {' and '.join(missing)}: apt-get install default-jre-headless maven.")
    jars = cache_folder() / f"kafka-{zlib.crc32(pom.read_bytes()):08x}"
    jars.mkdir(parents=True, exist_ok=True)
    with (jars / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests start brokers side by side
        if not (jars / "complete").exists():
            fetch = ["mvn", "-q", "-B", "-f", str(pom), "dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
            subprocess.run(fetch, stdout=sys.stderr, check=True)
            (jars / "complete").touch()
    return ["java", "-Xmx1g", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{jars}/*"]


class ApacheKafka:
    """Keeps its files in `folder`. It always listens in plain text, and on one more port for each of `protocols`.

    With `joining`, it is a second broker in that node's cluster.
    """

    def __init__(
        self,
        folder: Path,
        protocols: Sequence[str] = (),
        properties: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
        java_options: Sequence[str] = (),
        joining: Self | None = None,
    ) -> None:
        self.folder = folder
        self._format_options = format_options
        self._java_options = java_options
        self._joining = joining
        listeners = ["PLAINTEXT", *protocols] if joining else ["PLAINTEXT", "CONTROLLER", *protocols]
        self.ports = {name: free_port() for name in listeners}
        self.brokers = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self._config = folder / "server.properties"
        lines = (f"{key}={value}\n" for key, value in {**self._properties(), **(properties or {})}.items())
        self._config.write_text("".join(lines))

    def start(self) -> None:
        command = [*java(), QUICK_START, *self._java_options, "kafka.Kafka", str(self._config)]
        self.child = Child(command, self.folder / "Kafka broker.log")
        self.child.wait_until(lambda: all(map(listening, self.ports.values())), 120)

    def __enter__(self) -> Self:
        arguments = ["format", "-t", CLUSTER_ID, "-c", str(self._config), *self._format_options]
        command = [*java(), QUICK_START, "kafka.tools.StorageTool", *arguments]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()

    def _properties(self) -> dict[str, object]:
        listeners = {name: f"{name}://127.0.0.1:{port}" for name, port in self.ports.items()}
        protocols = {name: name for name in listeners} | {"CONTROLLER": "PLAINTEXT"}
        controller = self._joining or self
        return {
            "node.id": 2 if self._joining else 1,
            "process.roles": "broker" if self._joining else "broker,controller",
            "controller.quorum.voters": f"1@127.0.0.1:{controller.ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(listeners.values()),
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        }


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as scratch, ApacheKafka(Path(scratch)) as broker:
        print(f"export PUNDIT_KAFKA__BROKERS={broker.brokers}", flush=True)
        broker.child.process.wait()
