"""PostgreSQL, and Kafka Connect with Debezium's connector for it, on free loopback ports."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from deploy.kafka.launcher import java
from stream_app.embedded.processes import Child, free_port, listening

POM = Path(__file__).with_name("pom.xml")
JSON = "org.apache.kafka.connect.json.JsonConverter"


def postgres_tools():
    """The folder of PostgreSQL's programs, which Debian keeps off PATH."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert initdb, "PostgreSQL is needed: apt-get install postgresql, or put its initdb on PATH."
    return Path(initdb).resolve().parent


class Database:
    def __init__(self, port, name="postgres"):
        self.port, self.name = port, name

    def sql(self, statements):
        """Run the statements as one transaction. Returns the rows, as lists of text."""
        address = f"postgresql://postgres@127.0.0.1:{self.port}/{self.name}"
        command = [postgres_tools() / "psql", "-XAtq", "-d", address, "-c", statements]
        return [row.split("|") for row in subprocess.check_output(command, text=True).splitlines()]

    def another(self):
        name = f"d{secrets.token_hex(4)}"
        self.sql(f"CREATE DATABASE {name}")
        return Database(self.port, name)


@contextmanager
def postgres_server(log):
    tools, port = postgres_tools(), free_port()
    # PostgreSQL refuses to run as root, and no other user may enter root's pytest folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        create = [tools / "initdb", "-D", folder, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(create, user=user, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        place = ["-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        logical = ["--wal_level=logical", "--max_replication_slots=100"]  # each test leaves a slot behind
        child = Child([tools / "postgres", *place, "-F", *logical], log, user=user, cwd=folder)
        try:
            ready = [tools / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]
            child.wait_until(lambda: subprocess.call(ready) == 0)
            yield Database(port)
        finally:
            child.process.send_signal(signal.SIGQUIT)  # unlike SIGTERM it waits for no client
            child.stop()


class Connect:
    """One standalone worker, which keeps its files in `folder`."""

    def __init__(self, folder, brokers):
        self.folder, self.brokers, self.port = folder, brokers, free_port()

    def __enter__(self):
        properties = {
            "bootstrap.servers": self.brokers,
            "listeners": f"http://127.0.0.1:{self.port}",
            "offset.storage.file.filename": self.folder / "offsets",
            "plugin.discovery": "service_load",  # scanning the jars is slow
            "key.converter": JSON,
            "value.converter": JSON,
        }
        config = self.folder / "connect.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        command = [*java(POM), "org.apache.kafka.connect.cli.ConnectStandalone", config]
        self.child = Child(command, self.folder / "Kafka Connect worker.log")
        self.child.wait_until(lambda: listening(self.port) and self._call("GET", "/health")[0] == 200, 120)
        return self

    def __exit__(self, *_):
        self.child.kill()

    @contextmanager
    def capturing(self, database, options):
        """Streams each table of the database to the topic DATABASE.public.TABLE, after a snapshot."""
        config = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": "127.0.0.1",
            "database.port": database.port,
            "database.user": "postgres",
            "database.dbname": database.name,
            "slot.name": database.name,
            "topic.prefix": database.name,
            "poll.interval.ms": 20,
        }
        path = f"/connectors/{database.name}"
        status, answer = self._call("PUT", f"{path}/config", json.dumps(config | options))
        assert status == 201, answer
        try:
            yield
        finally:
            print(self._call("GET", f"{path}/status")[1])  # holds the trace of a failed task
            self._call("DELETE", path)

    def _call(self, method, path, body=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read().decode()
