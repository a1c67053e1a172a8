"""Failures that the user can mend. Each message names the cause and the fix; anything else is a bug."""


class PunditError(Exception):
    """Stops a command with its message and no traceback."""

    exit_code = 1


class BadInput(PunditError):
    """A setting, option or file is wrong."""

    exit_code = 2


class Outage(PunditError):
    """A server cannot be used for now. A running worker waits and tries again."""


class KafkaOutage(Outage):
    """That server is Kafka, or the issuer of its tokens."""
