"""librdkafka's in-process broker. It speaks the Kafka protocol on loopback.

It makes topics of four partitions on first use, keeps 5 MiB a partition and drops older records silently, and has no
admin calls, logins or aborted transactions.

It is started through librdkafka's C interface, since only that can spare a worker three seconds' wait for its group.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL, c_char_p, c_size_t, c_void_p, create_string_buffer

from confluent_kafka import cimpl

from stream_app.errors import PunditError

PRODUCER = 0  # as in rd_kafka_type_t
OPTIONS = {b"test.mock.num.brokers": b"1", b"log_level": b"0"}


class _Pointer(c_void_p):
    """As a result it stays a pointer, where `c_void_p` itself would become a number."""


_librdkafka = CDLL(cimpl.__file__)
_librdkafka.rd_kafka_conf_new.restype = _Pointer
_librdkafka.rd_kafka_new.restype = _Pointer
_librdkafka.rd_kafka_handle_mock_cluster.restype = _Pointer
_librdkafka.rd_kafka_mock_cluster_bootstraps.restype = c_char_p


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields the broker's address."""
    host = _hosting_client()
    try:
        cluster = _librdkafka.rd_kafka_handle_mock_cluster(host)
        _librdkafka.rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0)
        yield _librdkafka.rd_kafka_mock_cluster_bootstraps(cluster).decode()
    finally:
        _librdkafka.rd_kafka_destroy(host)


def _hosting_client() -> _Pointer:
    error = create_string_buffer(512)
    config = _librdkafka.rd_kafka_conf_new()
    for name, value in OPTIONS.items():
        _librdkafka.rd_kafka_conf_set(config, name, value, error, c_size_t(len(error)))
    host: _Pointer = _librdkafka.rd_kafka_new(PRODUCER, config, error, c_size_t(len(error)))
    if not host:
        raise PunditError(f"Cannot start the embedded broker: {error.value.decode()}.")
    return host
