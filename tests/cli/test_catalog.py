"""Commands with a catalogue, a window or an instant. tests/ranking/test_views.py ties their boards to the service's."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from stream_app.cli.main import app
from stream_app.errors import BadInput

RATINGS = """user,item,rating,ts
u1,007,5,2024-01-01
u2,007,4,2024-01-21
u1,007-red,1,2024-01-31
u1,pan,3,2024-01-11
u1,old,5,2024-01-11
u1,stray,5,2024-01-11
"""
PRODUCTS = """sku,name,genres,of,sold,price
007,Old name,Garden,,yes,1
007-red,Red mug,Kitchen,007,no,2
pan,Pan,Kitchen,,yes,3
new,Lamp,Office,,yes,4
old,Whisk,Kitchen,,no,5
007,"Mug, large",Kitchen|Office,,yes,6
"""
CATALOG = "--catalog products.csv --catalog-parent of --catalog-where sold=yes"
MUG = [1, 0, 0, 1, 1]
PAN = [0, 0, 1, 0, 0]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ratings.csv").write_text(RATINGS)
    Path("products.csv").write_text(PRODUCTS)


def run(line):
    """The JSON, and the notes."""
    words = shlex.split(line)
    result = CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False)
    return json.loads(result.stdout), result.stderr


def counts(options, file="ratings.csv"):
    return {row["item"]: row["counts"] for row in run(f"rank {file} --model score {options}")[0]["top"]}


def test_a_category_needs_no_settings():
    board, notes = run(f"rank ratings.csv {CATALOG} --board genre:Office --model score")
    assert [(row["item"], row["title"], row["counts"]) for row in board["top"]] == [("007", "Mug, large", MUG)]
    assert (board["items"], board["catalog"], board["requests"]) == (2, True, False)
    assert "1 of the 5 rated items, such as stray, are not in products.csv" in notes


def test_a_plan_has_titles_and_items_with_no_ratings():
    plan, _ = run(f"plan ratings.csv {CATALOG} --board genre:* --budget 30 -k 1")
    assert plan["boards"] == ["genre:Kitchen", "genre:Office"]
    assert {each["item"]: each["title"] for each in plan["requests"]} == {
        "007": "Mug, large",
        "pan": "Pan",
        "new": "Lamp",
    }


def test_every_form_of_catalogue_gives_one_board():
    frame = pl.read_csv("products.csv", infer_schema=False)
    listed = frame.with_columns(pl.col("genres").str.split("|"))
    listed.write_parquet("products.parquet")
    listed.write_ndjson("products.jsonl")
    Path("products.json").write_text(json.dumps({"products": listed.to_dicts()}))
    Path("products.dat").write_text("".join("::".join(row) + "\n" for row in frame.fill_null("").rows()))
    for name in "parquet", "jsonl", "json", "dat --catalog-columns item,title,genres,of,sold,price":
        options = CATALOG.replace("csv", name)
        assert counts(f"{options} --board genre:Kitchen") == {"007": MUG, "pan": PAN}


def test_an_item_may_be_a_template_on_both_sides():
    Path("both.csv").write_text("kind,number,rating,title\nfilm,1,5,Heat\n")
    board, _ = run(
        "rank both.csv --item {kind}:{number} --catalog both.csv --catalog-item {kind}:{number} --model score"
    )
    assert [(row["item"], row["title"]) for row in board["top"]] == [("film:1", "Heat")]


def test_a_window_holds_both_of_its_ends_and_a_half_life_halves():
    assert counts(f"{CATALOG} --window 10d") == {"007": [1, 0, 0, 1, 0]}
    assert counts(f"{CATALOG} --window 10d --at 2024-01-21") == {"007": [0, 0, 0, 1, 0], "pan": PAN}
    assert counts(f"{CATALOG} --window 10d --at 2024-01-21T00:00:01") == {"007": [0, 0, 0, 1, 0]}
    assert counts(f"{CATALOG} --half-life 10d") == {"007": [1, 0, 0, 0.5, 0.125]}


def test_only_an_erasure_reaches_back_past_an_instant_and_with_none_all_has_happened():
    later = {"ts": "2024-02-01"}
    events = [
        *({"item": item, "user": item, "rating": 3, "ts": "2024-01-01"} for item in "ABCDE"),
        {"action": "retract", "item": "A", "user": "A"} | later,
        {"action": "hide", "item": "B"} | later,
        {"action": "exclude", "user": "C"} | later,
        {"action": "erase_user", "user": "D"} | later,
        {"item": "untimed", "rating": 3},
    ]
    Path("events").write_text("\n".join(map(json.dumps, events)))
    assert set(counts("--at 2024-01-15", "events")) == {"A", "B", "C", "E", "untimed"}
    assert set(counts("--window 1d", "events")) == {"E"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rank ratings.csv --ts '' --window 30d", "ratings.csv has none. Name that column with --ts"),
        ("rank ratings.csv --window 30", "not a length of time"),
        ("rank ratings.csv --at 2025", "--at 2025 is not a clear date"),
        ("rank ratings.csv --at 2023-01-01", "the first rating in ratings.csv is of 2024-01-01T00:00:00Z"),
        ("rank ratings.csv --at soon", "--at soon is not a clear date"),
        ("rank ratings.csv --template genre:{catalog.genres}", "needs a catalogue"),
        ("rank ratings.csv --catalog-parent of", "Give --catalog FILE"),
        ("rank ratings.csv --catalog products.csv --catalog-item price", "5 of the 5 rated items.*--catalog-item"),
        ("rank ratings.csv --catalog products.csv --catalog-parent parent", "has no column parent"),
        ("rank ratings.csv --catalog products.csv --board genre:Attic", "such as genre:Kitchen, genre:Office"),
        ("rank ratings.csv --catalog zeros.csv", "leading zeros"),
        ("rank ratings.csv --catalog bare.csv", "--catalog-columns"),
        ("rank ratings.csv --catalog gap.csv", "gap.csv, line 3: there is no item.*--skip-bad"),
        ("plan --budget 1 --window 30d", "need a FILE"),
        ("send --catalog products.csv", "Set catalog.topic"),
    ],
)
def test_what_stops_a_command(line, message):
    Path("zeros.csv").write_text("id,title\n7,Mug\n")
    Path("bare.csv").write_text("7,Mug\n8,Pan\n")
    Path("gap.csv").write_text("id,title\npan,Pan\n,Mug\n")
    with pytest.raises(BadInput, match=message):
        run(line)


def test_a_list_that_is_not_split_gets_a_note():
    _, notes = run(f"rank ratings.csv {CATALOG} --template g:{{catalog.genres}} --board g:Kitchen")
    assert "g:Kitchen|Office seem to be lists" in notes


def test_boards_that_look_alike_get_a_note():
    Path("products.csv").write_text(PRODUCTS.replace("Pan,Kitchen", "Pan,kitchen"))
    assert "'genre:Kitchen', 'genre:kitchen'" in run(f"rank ratings.csv {CATALOG} --board genre:Kitchen")[1]


def test_send_then_check_the_topics_as_the_files(make_service):
    topic = f"products-{Path.cwd().name}"
    catalog = {"topic": topic, "fields": {"parent": "of"}, "filter": {"sold": "yes"}, "split": {"genres": "|"}}
    service = make_service(catalog=catalog, input={"boards": ["all", "genre:{catalog.genres}"]})
    refusal = service.pundit("send", "ratings.csv", "--catalog", "products.csv", "--catalog-item", "name")
    assert (refusal.returncode, "Set catalog.fields.item" in refusal.stderr) == (2, True)

    sent = service.json("send", "ratings.csv", "--catalog", "products.csv")
    assert (sent["sent"], sent["catalog"]["sent"]) == (6, 5)
    records = {record.key(): json.loads(record.value()) for record in service.records(topic)}
    assert records[b"pan"] == {
        "sku": "pan",
        "name": "Pan",
        "genres": "Kitchen",
        "of": None,
        "sold": "yes",
        "price": "3",
    }

    service.send({"sku": "stray", "sold": "yes"}, None, b"{", keys=["k", "k", None], topic=topic)
    of_topic = service.json("check")["catalog"]
    of_file = service.json("check", "ratings.csv", "--catalog", "products.csv")["catalog"]
    expected = {"fields": {"item": "sku", "title": "name", "parent": "of"}, "listed": 3, "filtered": 1, "variants": 1}
    expected |= {"boards": {"genre:Kitchen": 2, "genre:Office": 2}, "lacking": 1}
    assert {name: of_topic[name] for name in expected} == {name: of_file[name] for name in expected} == expected
    assert (of_topic["rejected"], of_file["rejected"]) == ({"malformed": 1}, {})


def test_the_demo_takes_a_catalogue():
    arguments = ["demo", "ratings.csv", *CATALOG.split(), "--board", "genre:Kitchen", "--model", "score", "--json"]
    board = json.loads(subprocess.check_output([sys.executable, "-m", "stream_app", *arguments]))
    assert {row["title"]: row["counts"] for row in board["top"]} == {"Mug, large": MUG, "Pan": PAN}
