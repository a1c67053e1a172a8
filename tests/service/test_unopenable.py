"""Batches that a client's own parser would not survive."""

import resource

from tests.harness.batches import batch, bomb, produce, record

GOOD = {"item": "A", "rating": 5}


def test_odd_header_names_and_a_bomb_stop_neither_the_worker_nor_commands(make_service):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    service = make_service().start()
    odd = [(b"\xff\xfe", b"1"), (b"a\0b", None), (b"", b"")]
    produce(service, batch(record(0, GOOD, odd) + record(1, b"junk", odd), 2), bomb(GOOD, 1024, GOOD))
    produce(service, batch(record(0, b"not ours", odd), 1), topic=service.settings.kafka.dead_letter_topic)
    assert service.settle().counts() == {"A": [0, 0, 0, 0, 3]}
    reasons = {"malformed": 1, "too_large": 1}
    assert service.reader.status().rejected == reasons
    assert service.json("check", preexec_fn=cap_memory)["rejected"] == reasons
    assert service.json("dead-letters")["reasons"] == reasons
    assert service.json("dead-letters", "--resend", preexec_fn=cap_memory)["still_bad"] == 2
