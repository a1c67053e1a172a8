"""Records that cannot be counted."""

import re
import time
import urllib.request

from stream_app import limits

GOOD = {"item": "A", "rating": 5}


def headers(letter):
    return {name: value.decode() for name, value in letter.headers()}


def test_a_dead_letter_is_the_record_with_its_reason_and_place(service):
    service.send(GOOD, b"\xff{", keys=[None, b"\x00key"], partition=2, headers={"trace": b"t1"}).settle()
    (letter,) = service.dead_letters()
    found = headers(letter)
    assert (letter.key(), letter.value(), found["trace"]) == (b"\x00key", b"\xff{", "t1")
    assert "JSON" in found["pundit-error"]
    place = [found[f"pundit-{name}"] for name in ("topic", "partition", "offset")]
    assert place == [service.settings.kafka.ratings_topic, "2", "1"]


def test_records_past_a_limit_are_refused_and_stop_nothing(service):
    service.send(
        GOOD,
        GOOD | {"text": "x" * limits.RECORD_BYTES},
        '{"item": "A", "rating": 5, "deep": ' + "[" * 5000 + "]" * 5000 + "}",
        GOOD | {"item": "x" * (limits.ID_BYTES + 1)},
        {"item": "B", "user": "u", "rating": 1, "ts": "2200-01-01T00:00:00Z"},
        {"item": "B", "user": "u", "rating": 2},
    ).settle()
    assert service.counts() == {"A": [0, 0, 0, 0, 1], "B": [0, 1, 0, 0, 0]}
    letters = {headers(letter)["pundit-offset"]: letter for letter in service.dead_letters()}
    assert sorted(letters) == ["1", "2", "3", "4"]
    assert (letters["1"].value(), headers(letters["1"])["pundit-pointer"]) == (None, "1")


def test_a_board_past_the_limit_is_skipped_and_its_rating_counts_on_the_others(make_service):
    service = make_service(input={"boards": ["all", "shop:{shop}", "city:{city}"]}).start()
    with service.reader.redis() as client:
        client.sadd(service.reader.keys.admitted, *range(limits.BOARDS - 3))
    rating = GOOD | {"city": "Oslo"}
    service.send(
        *(rating | {"shop": shop, "user": n} for n, shop in enumerate(["last", "too many", "last"], 1))
    ).settle()
    assert service.reader.boards() == ["all", "city:Oslo", "shop:last"]
    assert service.counts() == service.counts("city:Oslo") == {"A": [0, 0, 0, 0, 3]}
    service.send(rating | {"shop": "too many", "user": 1, "rating": 1}).settle()  # an edit that moves it off its shop
    assert (service.counts(), service.counts("shop:last")) == ({"A": [1, 0, 0, 0, 2]}, {"A": [0, 0, 0, 0, 1]})
    assert service.dead_letters() == []
    assert "limit of 10,000 boards is reached, and at least 1 more" in service.pundit("status").stdout


def test_rejects_are_logged_and_check_fails_only_when_all_are_rejected(make_service):
    service = make_service().send(*["junk"] * 20)
    assert service.pundit("check").returncode == 2
    assert service.send(GOOD).pundit("check").returncode == 0
    service.start().send(*["junk"] * 2000).settle().stop()
    lines = [line for line in service.workers[0].log.read_text().splitlines() if "Rejected records" in line]
    assert len(lines) <= 3
    assert sum(int(re.search(r"malformed ([\d,]+)", line)[1].replace(",", "")) for line in lines) == 2020


def test_after_a_fix_letters_are_sent_again_once_and_with_their_time(make_service):
    service = make_service().start()
    long_ago = int(time.time() * 1000) - 60_000
    service.send({"item": "A", "user": "u", "rating": 1, "action": "edit"}, timestamp=long_ago)
    service.send({"item": "A", "user": "u", "rating": 5}, {"item": "B", "rating": 2, "action": "edit"}, "{").settle()
    assert service.json("dead-letters")["reasons"] == {"bad_action": 2, "malformed": 1}

    service.stop()
    service.configure(input={"actions": {"edit": "rate"}}).start()
    assert service.json("dead-letters", "--resend") == {"resent": 2, "still_bad": 1, "expired": 0}
    assert service.json("dead-letters", "--resend") == {"resent": 0, "still_bad": 1, "expired": 0}
    assert service.settle().counts() == {"A": [0, 0, 0, 0, 1], "B": [0, 1, 0, 0, 0]}
    assert "1 dead letters: malformed 1" in service.pundit("dead-letters").stdout


def test_pointers_hold_no_personal_data_and_can_still_be_resent_through_the_commands_topic(make_service):
    kafka = {"dead_letter_contents": False, "commands_topic": "commands-beside-pointers"}
    service = make_service(kafka=kafka, input={"fields": {"item": "sku"}}).start()
    private = {"sku": "A", "user": "private-id", "rating": "great"}
    service.send({"sku": "A", "rating": 1}, private, keys=[None, "private-id"], headers={"who": b"private-id"}).settle()
    (letter,) = service.dead_letters()
    assert (letter.key(), letter.value(), "private-id" in str(letter.headers())) == (None, None, False)

    service.stop()
    service.configure(scale={"labels": ["awful", "poor", "fair", "good", "great"]}).start()
    assert service.json("dead-letters", "--resend")["resent"] == 1
    assert service.settle().counts() == {"A": [1, 0, 0, 0, 1]}
    assert len(service.records(service.settings.kafka.ratings_topic)) == 2


def test_a_wrong_mapping_stops_the_worker_with_nothing_moved(make_service):
    service = make_service()
    for partition in range(4):
        service.send(*[{"sku": "A", "rating": 5}] * 300, partition=partition)
    result = service.pundit("worker")
    assert (result.returncode, "input.fields.item" in result.stderr) == (2, True)
    assert (set(service.reader.offsets().values()), service.dead_letters()) == ({0}, [])
    assert service.configure(input={"fields": {"item": "sku"}}).start().counts() == {"A": [0, 0, 0, 0, 1200]}


def test_a_topic_that_really_starts_with_junk_can_be_accepted(make_service):
    service = make_service().send(*["junk"] * 1000, GOOD).start("--accept-rejects")
    assert (service.counts(), len(service.dead_letters())) == ({"A": [0, 0, 0, 0, 1]}, 1000)


def test_a_first_bad_record_is_dead_lettered_once_though_its_offset_waits(service):
    service.send("junk").wait_until(service.dead_letters)
    assert set(service.reader.offsets().values()) == {0}
    service.send(GOOD, partition=1).settle()
    assert (service.counts(), len(service.dead_letters())) == ({"A": [0, 0, 0, 0, 1]}, 1)


def test_first_records_that_a_mended_mapping_reads_in_place_are_not_sent_again(service):
    service.send(*[{"sku": "A", "rating": 5}] * 3, "junk").wait_until(lambda: len(service.dead_letters()) == 4)
    service.stop()
    service.configure(input={"fields": {"item": "sku"}})
    assert (service.json("dead-letters")["total"], service.json("dead-letters", "--resend")["resent"]) == (4, 0)
    service.start()
    assert (service.json("dead-letters")["total"], service.json("dead-letters", "--resend")["resent"]) == (1, 0)
    assert service.settle().counts() == {"A": [0, 0, 0, 0, 3]}


def test_an_ignored_event_shows_that_the_mapping_fits(make_service):
    service = make_service(input={"actions": {"view": "ignore"}}).start()
    assert len(service.send("junk", GOOD | {"action": "view"}).settle().dead_letters()) == 1


def test_resent_rows_keep_their_place_in_the_log(make_service):
    service = make_service(input={"format": "debezium"}).start()
    deleted_later, standing = {"item": "B", "rating": "great"}, {"item": "C", "rating": "great"}
    service.send(GOOD, deleted_later, None, standing, keys=[{"id": id} for id in (1, 2, 2, 3)]).settle().stop()
    service.configure(scale={"labels": ["awful", "poor", "fair", "good", "great"]}).start()
    assert service.json("dead-letters", "--resend") == {"resent": 2, "still_bad": 0, "expired": 0}
    assert service.settle().counts() == {"A": [0, 0, 0, 0, 1], "C": [0, 0, 0, 0, 1]}


def test_every_record_is_counted_under_what_became_of_it(make_service):
    source = {"actions": {"view": "ignore"}, "filter": {"live": True}, "unrated": [0]}
    service = make_service(input=source).start()
    live = GOOD | {"live": True, "user": "u", "id": "r1"}
    others = [live | {"action": "view"}, live | {"live": False}, live | {"rating": 0}, live | {"rating": 9}]
    service.send(live, live, *others, {"action": "retract", "item": "A", "id": "r1"}).settle()
    outcomes = {"rated": 2, "retracted": 1, "unrated": 1, "filtered": 1, "ignored": 1, "rejected": 1}
    status = service.json("status")
    assert (status["records"], status["outcomes"], service.json("check")["outcomes"]) == (7, outcomes, outcomes)
    for command in ("status", "check"):
        assert 'review_id = "id"' in service.pundit(command).stdout
    metrics = urllib.request.urlopen(f"{service.url}/metrics").read().decode()
    assert re.search(r'pundit_record_outcomes_total\{outcome="filtered",.*\} 1\.0', metrics)


def test_a_new_namespace_with_only_bad_records_says_so_until_they_are_mended(service):
    service.send(*[{"item": "A", "rating": 9}] * 200)
    service.wait_until(lambda: service.reader.status().rejected == {"bad_rating": 200})
    assert service.reader.status().outcomes == {"rejected": 200}
    service.stop()
    status = service.configure(scale={"max": 10}).start().reader.status()
    assert (status.records, status.outcomes, status.rejected) == (200, {"rated": 200}, {})
