"""SQL goes through a real connector into the worker. After every transaction, Redis must agree with PostgreSQL."""

from contextlib import suppress

import pytest

from tests.debezium.servers import JSON

NO_SCHEMAS = {
    "key.converter": JSON,
    "key.converter.schemas.enable": "false",
    "value.converter": JSON,
    "value.converter.schemas.enable": "false",
    "decimal.handling.mode": "string",
}
FLATTENED = {"transforms": "flatten", "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState"}
SHAPES = {
    "schemas": {},
    "no schemas": NO_SCHEMAS,
    "flattened": NO_SCHEMAS | FLATTENED,
    "flattened with schemas and __deleted": FLATTENED
    | {"transforms.flatten.delete.tombstone.handling.mode": "rewrite"},
}


@pytest.fixture(params=SHAPES.values(), ids=SHAPES)
def follow(request, postgres, connect, make_service):
    """Runs `snapshot` before the connector starts and `changes` after. Only rows that meet `where` should count."""

    def run(snapshot, changes, levels, where="true", **tables):
        database = postgres.another()
        database.sql(snapshot)
        service = make_service(kafka={"ratings_topic": f"{database.name}.public.reviews"}, **tables)
        service.launch()
        columns = ", ".join(f"count(*) FILTER (WHERE stars = {level})" for level in levels)
        query = f"SELECT product_id, {columns} FROM reviews WHERE stars IS NOT NULL AND {where} GROUP BY product_id"

        def compare(step):
            expected = {item: list(map(int, counts)) for item, *counts in database.sql(query)}
            with suppress(AssertionError):  # the comparison below says more than a timeout
                service.wait_until(lambda: service.counts() == expected, 30)
            assert service.settle().counts() == expected, step
            return expected

        with connect.capturing(database, request.param):
            before = compare("the snapshot")
            for change in changes:
                database.sql(change)
                after = compare(change)
                assert after != before, f"nothing shows that this arrived: {change}"
                before = after
        assert service.dead_letters() == []

    return run


def test_the_life_of_reviews(follow):
    snapshot = """
        CREATE TABLE reviews (id bigserial PRIMARY KEY, product_id text, user_id text, stars smallint,
                              created_at timestamptz DEFAULT now(), deleted_at timestamptz);
        INSERT INTO reviews (product_id, user_id, stars) SELECT 'p' || n % 7, 'u' || n, 1 + n % 5
            FROM generate_series(1, 200) n;
        UPDATE reviews SET stars = NULL WHERE id = 199;
        UPDATE reviews SET deleted_at = now() WHERE id = 200
    """
    changes = [
        "INSERT INTO reviews (product_id, user_id, stars) VALUES ('café', 'ann', 5), ('café', 'ann', 4)",
        "UPDATE reviews SET stars = 1 WHERE id <= 20",
        "UPDATE reviews SET product_id = 'moved' WHERE id BETWEEN 21 AND 30",
        # A delete and an insert, mostly on different partitions
        "UPDATE reviews SET id = id + 1000, stars = 2 WHERE id BETWEEN 31 AND 50",
        "UPDATE reviews SET stars = 3 WHERE id > 1000",
        "UPDATE reviews SET stars = NULL WHERE id BETWEEN 51 AND 60",
        "UPDATE reviews SET stars = 4 WHERE stars IS NULL",
        "UPDATE reviews SET deleted_at = now() WHERE id BETWEEN 61 AND 70",
        "UPDATE reviews SET deleted_at = NULL WHERE id IN (61, 200)",
        "DELETE FROM reviews WHERE id BETWEEN 66 AND 80 OR product_id = 'moved'",
        # The changes of one transaction share a time, so only the log orders them
        "DELETE FROM reviews WHERE id = 81; INSERT INTO reviews VALUES (81, 'again', 'bob', 5)",
        "INSERT INTO reviews VALUES (500, 'brief', 'bob', 5); DELETE FROM reviews WHERE id IN (82, 500)",
        "UPDATE reviews SET stars = 1 WHERE id = 81; UPDATE reviews SET stars = 2 WHERE id = 81",
        "INSERT INTO reviews VALUES (82, 'again', 'eve', 3, '2001-01-01')",
        "DELETE FROM reviews",
    ]
    settings = {"format": "debezium", "filter": {"deleted_at": {"is_null": True}}}
    follow(snapshot, changes, range(1, 6), "deleted_at IS NULL", input=settings)


def test_half_stars_under_a_composite_key(follow):
    snapshot = """
        CREATE TABLE reviews (user_id integer, product_id text, stars numeric(2, 1), PRIMARY KEY (user_id, product_id));
        INSERT INTO reviews SELECT n / 3, 'p' || n % 3, (1 + n % 10) / 2.0 FROM generate_series(0, 59) n
    """
    changes = [
        "INSERT INTO reviews VALUES (0, 'new', 0.5), (1, 'new', 4.5)",
        "UPDATE reviews SET stars = 3.5 WHERE user_id < 5 AND product_id = 'p0'",
        "UPDATE reviews SET product_id = 'moved' WHERE user_id < 10 AND product_id = 'p1'",
        "UPDATE reviews SET stars = NULL WHERE user_id = 11",
        "DELETE FROM reviews WHERE user_id < 15 AND product_id = 'p2'",
        "DELETE FROM reviews WHERE user_id = 0; INSERT INTO reviews VALUES (0, 'new', 2.5)",
    ]
    levels = [halves / 2 for halves in range(1, 11)]
    follow(snapshot, changes, levels, input={"format": "debezium"}, scale={"min": 0.5, "max": 5, "step": 0.5})


def test_changes_made_as_the_snapshot_begins(postgres, connect, make_service):
    """The snapshot shows the table as the slot found it, but is stamped later: after changes that it does not show."""
    database = postgres.another()
    database.sql("""
        CREATE TABLE reviews (id integer PRIMARY KEY, product_id text, stars smallint);
        INSERT INTO reviews VALUES (1, 'edited', 1), (2, 'deleted', 1)
    """)
    service = make_service(kafka={"ratings_topic": f"{database.name}.public.reviews"}, input={"format": "debezium"})
    service.start()
    slot = "SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND confirmed_flush_lsn IS NOT NULL"
    with connect.capturing(database, {"snapshot.delay.ms": 2000}):
        service.wait_until(lambda: database.sql(slot))
        database.sql("UPDATE reviews SET stars = 5 WHERE id = 1; DELETE FROM reviews WHERE id = 2")
        service.wait_until(lambda: sum(service.ends().values()) == 5)  # two reads, two changes and a tombstone
    assert service.settle().counts() == {"edited": [0, 0, 0, 0, 1]}


def test_a_large_json_column_that_an_update_leaves_out(postgres, connect, make_service):
    database = postgres.another()
    database.sql("""
        CREATE TABLE reviews (id integer PRIMARY KEY, product_id numeric(30), stars smallint, meta jsonb);
        INSERT INTO reviews SELECT n, 123456789012345678901234567891, 1, jsonb_build_object(
            'spam', n = 3, 'genre', 'war', 'text', (SELECT string_agg(md5(m::text), '') FROM generate_series(1, 500) m)
        ) FROM generate_series(1, 3) n
    """)
    source = {"format": "debezium", "filter": {"meta.spam": False}, "boards": ["all", "genre:{meta.genre}"]}
    service = make_service(kafka={"ratings_topic": f"{database.name}.public.reviews"}, input=source).start()

    def counts_after(records):
        service.wait_until(lambda: sum(service.ends().values()) == records)
        assert service.settle().counts("genre:war") == service.counts()
        return service.counts()["123456789012345678901234567891"]

    with connect.capturing(database, {}):
        assert counts_after(3) == [2, 0, 0, 0, 0]
        database.sql("UPDATE reviews SET stars = 5 WHERE id = 1; UPDATE reviews SET stars = NULL WHERE id = 2")
        assert counts_after(5) == [1, 0, 0, 0, 0]
        assert len(service.dead_letters()) == 1
        database.sql("ALTER TABLE reviews REPLICA IDENTITY FULL")
        database.sql("UPDATE reviews SET stars = stars")
        assert counts_after(8) == [0, 0, 0, 0, 1]
        assert len(service.dead_letters()) == 1
