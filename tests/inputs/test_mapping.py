"""What a JSON event means."""

import time

import msgspec
import pytest

from stream_app import limits
from stream_app.inputs.decoder import Decoder
from stream_app.kafka.records import Unreadable
from stream_app.settings import Settings
from tests.inputs.records import STAMP, change_of, decode, rated, record, reject_of, rows_of, settings

A5 = {"item": "A", "rating": 5, "user": "u1"}
TS = STAMP * 10**6
RATED = rated("A", 4, user="u1", ts=TS)
ERASED = {"outcome": "erased", "action": "erase_user", "user": "u1", "ts": TS}
RETRACTED = {"outcome": "retracted", "action": "retract", "item": "A", "user": "u1", "ts": TS}


@pytest.mark.parametrize(
    "event",
    [
        A5,
        {"movieId": "A", "userId": "u1", "rating": 5.0, "timestamp": STAMP},
        {"asin": "A", "reviewerID": "u1", "overall": "5", "unixReviewTime": STAMP, "reviewText": "Good"},
        {"business_id": "A", "user_id": "u1", "stars": 5, "date": "2023-11-14 22:13:20"},
        {"ITEM": "A", "User ID": "u1", "Score": 5},
        A5 | {"asin": "B", "score": 0.3, "confidence": 0.9, "action": "RATE", "ts": None},
    ],
)
def test_usual_names_need_no_settings(event):
    assert change_of(event) == RATED


@pytest.mark.parametrize(
    "rest",
    [
        {"username": "u1", "created_at": 5},
        {"reviewer_email": "u1", "reviewerName": "Pat", "updatedAt": 5, "review_date": 1, "createdAt": 1},
        {"username": "u1", "reviewer_email": "x", "updated_at": None, "created_at": 5},
        {"user_id": "u1", "username": "x", "date": 5, "updated_at": "never read"},
        {"user": "u1", "review_date": 5, "created_at": "never read"},
        {"user": "u1", "ts": "1970-01-01 1:00:05 AM GMT+1"},
    ],
)
def test_everyday_names_serve_where_no_usual_one_does(rest):
    assert change_of({"item": "A", "rating": 5} | rest) == RATED | {"ts": 5 * 10**6}


def test_everyday_names_can_be_left_unread_and_a_display_name_is_no_user():
    event = {"item": "A", "rating": 5, "username": "u1", "created_at": 5}
    assert change_of(event, fields={"user": "", "ts": ""}) == rated("A", 4, ts=TS)
    assert "user" not in change_of({"item": "A", "rating": 5, "reviewId": "r1", "userName": "A Google user"})
    with pytest.raises(msgspec.ValidationError, match="names the user"):
        settings(boards=["by:{username}"])
    assert settings(boards=["by:{username}"], fields={"user": ""}).input.templates


def test_the_item_may_be_a_template():
    fields = {"item": "{media.type}:{id}"}
    event = {"media": {"type": "tv"}, "id": 42.0, "item": "other", "rating": 5, "user": "u1"}
    assert change_of(event, fields=fields, boards=["{item}"]) == RATED | {"item": "tv:42", "boards": "tv:42"}
    assert "template is empty" in reject_of(event | {"id": None}, fields=fields).message
    assert reject_of(event | {"id": "x" * limits.ID_BYTES}, fields=fields).reason == "bad_id"


def test_two_usual_names_need_a_setting():
    event = {"asin": "B", "parent_asin": "A", "user_id": "u1", "rating": 5}
    reject = reject_of(event)
    assert reject.reason == "ambiguous"
    assert all(word in reject.message for word in ("'asin'", "'parent_asin'", "input.fields.item"))
    assert change_of(event, fields={"item": "parent_asin"}) == RATED


def test_paths_go_into_objects_and_lists():
    fields = {"item": "product.sku", "user": "by.0", "rating": "review.stars"}
    assert change_of({"product": {"sku": "A"}, "by": ["u1"], "review.stars": 5}, fields=fields) == RATED
    assert "input.fields.item" in reject_of({"product": "A", "review": {"stars": 5}}, fields=fields).message


def test_a_key_serves_one_field_and_a_field_can_be_switched_off():
    assert change_of({"id": "A", "rating": 5, "user": "u1"}, fields={"item": "id"}) == RATED
    assert change_of(A5 | {"action": "click"}, fields={"action": ""}) == RATED


@pytest.mark.parametrize(("given", "text"), [(7, "7"), (7.0, "7"), ("007", "007"), (-7, "-7"), (10**30, str(10**30))])
def test_ids_are_text(given, text):
    change = change_of({"item": given, "user": given, "review_id": given, "id": given, "rating": 1})
    assert [change[field] for field in ("item", "user", "review_id", "id")] == [text] * 4


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"item": 1.5}, "bad_id"),
        ({"item": True}, "bad_id"),
        ({"item": ""}, "missing_field"),
        ({"user": ["secret"]}, "bad_id"),
        ({"user": "secret" + "é" * 254}, "bad_id"),
        *[({"rating": rating}, "bad_rating") for rating in (0, 6, 4.5, True, "five", [5], 10**400, "1e99")],
        ({"rating": None}, "missing_field"),
        ({"confidence": [1, 1, 1, 1, 1]}, "ambiguous"),
        *[({"ts": ts}, "bad_time") for ts in ("soon", True, [1], "0001-01-02", STAMP + 86_401, 10**30, -(10**16))],
        ({"action": "click"}, "bad_action"),
        ({"action": "retract", "user": None}, "missing_field"),
        ({"review_id": [1]}, "bad_id"),
        ({"action": "retract", "item": None, "id": "e1"}, "missing_field"),
        ({"item": None, "review_id": "r1"}, "missing_field"),
        ({"action": "erase_user", "user": ""}, "missing_field"),
    ],
)
def test_bad_values_are_rejected_without_quoting_the_user(changed, reason):
    reject = reject_of(A5 | {"user": "secret"} | changed)
    assert reject.reason == reason
    assert "secret" not in reject.message
    assert len(reject.message) < 150


def nested(depth):
    return b'{"item":"A","rating":5,"x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def test_limits_hold_exactly():
    padded = b'{"item":"A","rating":5}'.ljust(limits.RECORD_BYTES)
    brackets_in_text = A5 | {"text": "[{" * 500}
    assert all(map(change_of, [padded, nested(limits.NESTING), brackets_in_text, A5 | {"item": "é" * 256}]))
    for value in (padded + b" ", nested(limits.NESTING + 1), nested(100_000)):
        assert reject_of(value).reason == "too_large"


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        (None, "debezium"),
        (b"\0\0\0\0\1\2", "Avro"),
        (b"[1]", "not a JSON object"),
        (b'{"item":"\xff","rating":5}', "UTF-8"),
        ({"before": None, "after": A5, "op": "c"}, 'input.format = "debezium"'),
        ({"specversion": "1.0", "data": A5}, 'input.format = "cloudevents"'),
    ],
)
def test_another_format_is_named(value, hint):
    assert hint in reject_of(value).message


@pytest.mark.parametrize(
    ("ts", "seconds"),  # from `date -u -d ... +%s`
    [
        *[(STAMP * unit, STAMP) for unit in (1, 10**3, 10**6, 1.0)],
        ("1700000000.25", STAMP + 0.25),
        ("2023-11-14T23:13:20+01:00", STAMP),
        ("2023-11-14 22:13:20 UTC", STAMP),
        ("Tue, 14 Nov 2023 22:13:20 GMT", STAMP),
        ("November 14th, 2023 at 10:13 PM", STAMP - 20),
        ("14.11.2023 22:13:20", STAMP),
        ("11/14/23 12:00 am", 1699920000),
        ("2023/11/14", 1699920000),
        ("1960-01-01", -315619200),
        (-315619200000, -315619200),
    ],
)
def test_times(ts, seconds):
    assert change_of(A5 | {"ts": ts})["ts"] == seconds * 10**6


def test_day_and_month_are_not_guessed():
    event = A5 | {"ts": "01/02/2023"}
    assert "input.date_order" in reject_of(event).message
    assert change_of(event, date_order="dmy")["ts"] == 1675209600 * 10**6
    assert change_of(event, date_order="mdy")["ts"] == 1672617600 * 10**6


def test_the_future_is_judged_by_the_record_and_the_clock():
    next_week = int(time.time()) + 7 * 86_400
    assert change_of(A5 | {"ts": STAMP + 86_400})
    assert reject_of(record(A5, timestamp=next_week * 1000)).reason == "bad_time"
    assert reject_of(record(A5 | {"ts": next_week}, timestamp=next_week * 1000)).reason == "bad_time"
    assert change_of(record(A5 | {"ts": STAMP}, timestamp=-1)) == RATED


def test_scales():
    likert = {"labels": ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]}
    thumbs = {"min": 0, "max": 1, "labels": ["false", "true"]}
    assert change_of(A5 | {"rating": " strongly  AGREE"}, scale=likert) == RATED
    assert [change_of(A5 | {"rating": rating}, scale=thumbs)["level"] for rating in (False, True, 1)] == [0, 1, 1]
    assert change_of(A5 | {"rating": "4,5"}, scale={"min": 0.5, "step": 0.5})["level"] == 8
    assert change_of(A5 | {"rating": 3.299999952316284}, scale={"step": 0.1})["level"] == 23  # 3.3 in 32 bits


@pytest.mark.parametrize("rating", [0, 0.0, "0", "N/A", None])
def test_unrated_values_retract(rating):
    unrated = [0, "n/a", ""]
    assert change_of(A5 | {"rating": rating}, unrated=unrated) == RETRACTED | {"outcome": "unrated"}
    assert change_of({"item": "A", "rating": rating}, unrated=unrated) == {"outcome": "unrated"}
    assert change_of(A5 | {"rating": 1}, unrated=[1]) == RETRACTED | {"outcome": "unrated"}


@pytest.mark.parametrize(
    ("weights", "score"),
    [
        ([0, 0, 1, 3, 1], "[0,0,200,600,200]"),
        ([1, 1, 1, 0, 0], "[334,333,333,0,0]"),
        ([0.1, 0.1, 0.4, 0, 0], "[167,167,666,0,0]"),  # the three remainders tie
        ("0 0 0 1 1", "[0,0,0,500,500]"),
        ([0, 7, 0, 0, 0], 1),
    ],
)
def test_confidence(weights, score):
    change = change_of({"item": "A", "confidence": weights})
    assert (change.get("level"), change.get("shares")) == ((score, None) if score == 1 else (None, score))


@pytest.mark.parametrize("weights", [[1, 2], [0] * 5, [-1, 1, 1, 1, 1], [True] * 5, 3, {}])
def test_bad_confidence(weights):
    assert reject_of({"item": "A", "confidence": weights}).reason == "bad_rating"


def test_under_blend_an_event_with_no_time_or_id_is_its_own_trial():
    changes = decode(A5, A5, A5 | {"ts": 5}, {"item": "A", "rating": 5}, A5 | {"review_id": "r"}, repeats="blend")
    assert [change.get("id") for change in changes] == ["\x000:0", "\x000:1", None, None, None]


def test_a_review_id_is_not_the_id():
    assert change_of(A5 | {"reviewId": "r1"}) == RATED | {"review_id": "r1"}
    assert change_of(A5 | {"id": "r1"}, fields={"review_id": "id"}) == RATED | {"review_id": "r1"}
    assert change_of(A5 | {"review_id": "r1"}, fields={"id": "review_id"}) == RATED | {"id": "r1"}
    for key in ("id", "review_id", "uuid"):
        both = change_of(A5 | {key: "r1"}, fields={"review_id": key, "id": key})
        assert both == RATED | {"review_id": "r1", "id": "r1"}


def test_a_retraction_by_review_id_needs_no_item_and_then_has_no_user():
    retraction = {"action": "retract", "review_id": "r1", "user": "u1"}
    everywhere = {"outcome": "retracted", "action": "retract", "review_id": "r1", "ts": TS}
    assert change_of(retraction) == everywhere
    assert change_of(retraction | {"item": "A"}) == RETRACTED | {"review_id": "r1"}
    assert change_of({"review_id": "r1", "live": False}, filter={"live": True}) == everywhere | {"outcome": "filtered"}


@pytest.mark.parametrize("user", [0, 0.0, "0", "Guest", "ANONYMOUS", "NULL", "\\N", "n/a", "NaN", "None"])
def test_a_guest_is_no_user(user):
    assert change_of(A5 | {"user": user}) == rated("A", 4, ts=TS)
    assert "user" in change_of(A5 | {"user": user}, nobody=[])
    assert "input.nobody" in reject_of({"action": "erase_user", "user": user}).message
    assert reject_of({"action": "retract", "item": "A", "user": user}).reason == "missing_field"


def test_nobody_is_a_list_of_whole_names():
    users = [-1, "GÄST", "a.c", "abc", "a.c\n", "guest", "-10"]
    changes = decode(*(A5 | {"user": user} for user in users), nobody=[-1, "gäst", "a.c"])
    assert [change.get("user") for change in changes] == [None, None, None, *users[3:]]


def test_a_record_that_could_not_be_opened_keeps_its_reason():
    for form in ("json", "debezium", "cloudevents"):
        rows = rows_of(Decoder(settings(format=form), "ratings"), [Unreadable(0, 1, "too_large", "it is huge")])
        assert rows == [{"outcome": "rejected", "reason": "too_large", "message": "it is huge"}]


def test_action_words():
    source = {"fields": {"action": "type"}, "actions": {"review.deleted": "retract", "view": "ignore", "Ban": "hide"}}
    assert change_of(A5 | {"type": "Review.Deleted"}, **source) == RETRACTED
    assert change_of({"type": "view"}, **source) == {"outcome": "ignored"}
    assert change_of(A5 | {"type": "ban"}, **source) == {"outcome": "hidden", "action": "hide", "item": "A", "ts": TS}
    assert change_of(A5 | {"type": "erase_user"}, **source) == ERASED


def test_filter():
    conditions = {"status": ["approved", "live"], "deleted_at": {"is_null": True}, "flags.spam": False}
    good = A5 | {"status": "live", "deleted_at": None, "flags": {"spam": 0}}
    assert change_of(good, filter=conditions) == RATED
    for changed in ({"status": "rejected", "rating": "junk"}, {"deleted_at": 0}, {"flags": {}}, {"status": {}}):
        assert change_of(good | changed, filter=conditions) == RETRACTED | {"outcome": "filtered"}
    assert change_of({"item": "A", "rating": 5}, filter=conditions) == {"outcome": "filtered"}
    assert change_of({"item": "A", "action": "announce"}, filter=conditions) == {"outcome": "filtered"}
    assert change_of({"user": "u1", "action": "erase_user"}, filter=conditions) == ERASED


def test_templates():
    boards = ["all", "{{x}}", "genre:{meta.genre}", "month:{ts:%Y-%m}", "{shop}", "year:{made:%Y}"]
    decoded = decode(A5 | {"meta": {"genre": 7.0}, "shop": "all", "made": "1999-05-01"}, A5, boards=boards)
    assert [change["boards"] for change in decoded] == ["genre:7\0month:2023-11\0all\0year:1999", "month:2023-11"]
    assert [change.get("boards_skipped") for change in decoded] == [None, 3]
    assert settings(boards=boards).input.fixed_boards == ("all", "{x}")
    assert change_of({"action": "announce", "item": "A", "shop": "s"}, boards=["{shop}"])["boards"] == "s"
    for shop in ("a\0b", "x" * 511, ["a", {"b": 1}], [["a"]], list(range(101))):
        assert reject_of(A5 | {"shop": shop}, boards=["s:{shop}"]).reason == "bad_board"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"boards": []}, "1 to 16"),
        ({"boards": [str(n) for n in range(17)]}, "1 to 16"),
        ({"boards": ["by:{userId}"]}, "erasure"),
        ({"boards": ["by:{who.name}"], "fields": {"user": "who.name"}}, "erasure"),
        ({"boards": ["{genre"]}, "not a template"),
        ({"boards": ["{genre:>999999}"]}, "only fields"),
        ({"boards": ["{ts}"]}, "ts:FORMAT"),
        ({"format": "debezium", "repeats": "blend"}, "Debezium"),
        ({"format": "avro"}, "registry.url"),
        ({"scale": {"labels": ["bad", "good"]}}, "5 different words"),
    ],
)
def test_settings_that_cannot_work_are_refused(source, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        settings(**source)


def test_the_commands_topic_is_our_own_json():
    source = {"format": "debezium", "fields": {"item": "sku"}, "filter": {"ok": True}, "boards": ["g:{genre}"]}
    configured = msgspec.convert({"input": source, "kafka": {"commands_topic": "commands"}}, Settings)
    (change,) = rows_of(Decoder(configured, "commands"), [record(A5 | {"genre": "x"})])
    assert change == RATED | {"boards": "g:x"}


def test_lists_fill_a_board_for_each_value_and_each_pair():
    event = A5 | {"genres": ["war", 7, "war", None, ""], "shops": ["x", "y"], "tags": []}
    change = change_of(event, boards=["g:{genres}", "{shops}/{genres}", "t:{tags}"])
    assert change["boards"].split("\0") == ["g:war", "g:7", "x/war", "x/7", "y/war", "y/7"]
    assert change["boards_skipped"] == 1
