"""Record batches built by hand from Kafka's protocol guide, and a way to produce them as they are."""

import asyncio
import gzip
import json
import struct
import time
from compression import zstd

import cramjam
from aiokafka.client import AIOKafkaClient
from aiokafka.codec import snappy_encode
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.util import calc_crc32c

CODECS = {
    "none": (0, bytes),
    "gzip": (1, lambda data: gzip.compress(data, 1)),
    "snappy": (2, lambda data: bytes(cramjam.snappy.compress_raw(data))),
    "java snappy": (2, snappy_encode),
    "lz4": (3, lambda data: bytes(cramjam.lz4.compress(data, 1))),
    "zstd": (4, lambda data: bytes(cramjam.zstd.compress(data, 1))),
}
ZSTD = 4


def varint(number):
    rest = (number << 1) ^ (number >> 63)
    encoded = b""
    while rest > 127:
        encoded += bytes([rest & 127 | 128])
        rest >>= 7
    return encoded + bytes([rest])


def sized(data):
    return varint(-1) if data is None else varint(len(data)) + data


def record(delta, value, headers=()):
    value = json.dumps(value).encode() if isinstance(value, dict) else value
    fields = b"".join(sized(name) + sized(content) for name, content in headers)
    return sized(b"\0" + varint(0) + varint(delta) + sized(None) + sized(value) + varint(len(headers)) + fields)


def batch(body, count, codec=0, base=0):
    """`body` is the records, already compressed."""
    now = int(time.time() * 1000)
    checked = struct.pack(">hiqqqhii", codec, count - 1, now, now, -1, -1, -1, count) + body
    return struct.pack(">qiibI", base, len(checked) + 9, 0, 2, calc_crc32c(checked)) + checked


def bomb(before, megabytes, after):
    """A zstd batch of three records. The second is that large, and is never in memory here."""
    head = b"\0" + varint(0) + varint(1) + sized(None) + varint(megabytes * 2**20)
    start = record(0, before) + varint(len(head) + megabytes * 2**20 + 1) + head
    pieces = [start, *[bytes(2**20)] * megabytes, varint(0) + record(2, after)]
    compressor = zstd.ZstdCompressor(1)
    return batch(b"".join(map(compressor.compress, pieces)) + compressor.flush(), 3, ZSTD)


def produce(service, *batches, topic=None):
    async def send():
        client = AIOKafkaClient(bootstrap_servers=service.settings.kafka.brokers)
        await client.bootstrap()
        try:
            for data in batches:
                partitions = [(topic or service.settings.kafka.ratings_topic, [(0, data)])]
                response = await client.send(client.get_random_node(), ProduceRequest(None, -1, 60_000, partitions))
                assert response.topics[0][1][0][1] == 0, response
        finally:
            await client.close()

    asyncio.run(send())
