"""Logs go to stderr: readable lines on a terminal, JSON lines anywhere else."""

import json
import logging
import sys
from datetime import UTC, datetime

from stream_app.output import printable

CHATTY = ("faust", "mode", "aiohttp", "asyncio")


class TerminalFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {record.getMessage()}"]
        if record.exc_info:  # indented, so that text inside an exception cannot pass for a log line
            lines += [f"    {line}" for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(map(printable, lines))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logging(level: int = logging.INFO) -> None:
    """Send the process's logs and warnings to stderr, with the libraries' own held to warnings."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(TerminalFormatter() if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in CHATTY:
        logging.getLogger(name).setLevel(max(level, logging.WARNING))
    # It logs every retry of an outage, hundreds a second. The worker reports the outage once.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
