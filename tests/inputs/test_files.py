"""Files as people save them."""

import csv
import gzip
import io
import json
import random
import re
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from stream_app.cli.checking import check_file
from stream_app.cli.file_options import FileOptions
from stream_app.cli.reading import read_events, read_histograms, read_predictions, read_trials
from stream_app.errors import BadInput
from stream_app.inputs.files import delimited, sources
from stream_app.inputs.files.batches import batches_of
from stream_app.inputs.files.header import header_names
from stream_app.inputs.layout import Layouts
from stream_app.settings import Input
from tests.inputs.records import settings

HALF_STARS = settings(scale={"min": 0.5, "step": 0.5})
CLEAN = "user,item,rating,ts\nu1,007,4.5,2024-02-01\nu1,007,1,2024-01-13\nu2,7,3,2024-01-02\nu2,Café,0.5,2024-01-02\n"
RIGHT = {"007": {8: 1}, "7": {5: 1}, "Café": {0: 1}}
# CLEAN, saved by LibreOffice 7.4 with `soffice --headless --convert-to xlsx`, and likewise xls and ods
SAVED_BY_LIBREOFFICE = [Path(__file__).with_name("libreoffice") / f"clean.{kind}" for kind in ("xlsx", "xls", "ods")]
ROWS = [line.split(",") for line in CLEAN.split()]


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "ratings[1]"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def held(path, configured=HALF_STARS, board=None, **options):
    found = read_histograms(path, configured, FileOptions(**options), board)
    return {item: {n: x for n, x in enumerate(row) if x} for item, row in zip(found.items, found.counts, strict=True)}


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def with_openpyxl(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_xlsxwriter(frame, **options):
    with xlsxwriter.Workbook(file := io.BytesIO(), options) as book:
        frame.write_excel(book, position="C3")
    return file.getvalue()


def dated(form):
    return "\n".join(
        [
            ",".join(ROWS[0]),
            *(
                ",".join([*row[:3], f'"{datetime.fromisoformat(row[3]).replace(tzinfo=UTC):{form}}"'])
                for row in ROWS[1:]
            ),
        ]
    )


TYPED = pl.read_csv(CLEAN.encode(), schema_overrides={"item": pl.String, "rating": pl.Float32, "ts": pl.Date})
WRAPPED = CLEAN.replace("user,item", '"User\nID","Item\n\nID"')
LINES = "\n".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:])
ARRAY = f"[{','.join(LINES.splitlines())}]"
CELLS = [ROWS[0], *([user, 7 if item == "7" else item, *rest] for user, item, *rest in TYPED.rows())]
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "colons": CLEAN.replace(",", "::"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR, with LF inside a cell": CLEAN.replace("\n", ',"a\nb"\r').replace('"a\nb"', "text", 1),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "spaces before quotes": "\n".join(", ".join(f'"{cell}"' for cell in row) for row in ROWS),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Ratings, by user and item\n\n" + CLEAN,
    "wrapped header": WRAPPED,
    "wrapped header, CRLF": "Title\r\n" + WRAPPED.replace("\n", "\r\n"),
    "wrapped header, CR": CLEAN.replace("\n", "\r").replace("user", '"User\nID"'),
    "wrapped header, spaces": WRAPPED.replace(",", " ; "),
    "title with a cell Item": "Item,All films,,\nDate,2024-02-02,User,admin\n" + CLEAN,
    "title with Item and Rating": "Item,Rating\nExported today\n,,,\n" + CLEAN,
    "title with another separator": "By user, item, rating\n" + CLEAN.replace(",", ";"),
    "title with an open quote": '"Ratings\n' + CLEAN,
    "fence": f"```csv\n{CLEAN}```\n",
    "JSON Lines with comments": "# by user, item, rating\n" + LINES.replace("\n", "\n  // next\n") + "\n/* end */",
    "JSON Lines in a fence": f"\n```jsonl\n{LINES}\n```\n".replace("\n", "\r\n"),
    "JSON array in a fence": "~~~json\n// all\n[" + LINES.replace("\n", ",\n") + "]\n~~~",
    "JSON array with a comment first": "[\n// first\n" + LINES.replace("\n", ",\n") + "\n]",
    "usual names": CLEAN.replace("user,item,rating,ts", "User ID,productId,STARS,date"),
    "a TSV with bare quotes": CLEAN.replace(",", "\t").replace("\n", '\t5" disk\n'),
    **{form: dated(form) for form in ("%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%b %d, %Y", "%FT%T%z", "%FT%TZ")},
    "only spaces": CLEAN.replace(",", " "),
    "aligned with spaces": "  " + CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "full-width digits": CLEAN.replace("4.5", "４．５"),
    "inch marks": CLEAN.replace("\n", ',a 12" shelf\n'),
    "stars in words": CLEAN.replace("4.5", "4.5 out of 5 stars")
    .replace(",3,", ",Rated 3/5,")
    .replace("0.5", "0.5 Stars"),
    "everyday names": CLEAN.replace("user,item,rating,ts", "Reviewer Email,item,rating,createdAt"),
    **{encoding: CLEAN.replace("\n", "\r\n").encode(encoding) for encoding in ("cp1252", "utf-16")},
    "JSON Lines in UTF-16": LINES.encode("utf-16"),
    "a list in an object": f'{{"tags": ["x"], "data": {{"reviews": {ARRAY}, "shops": [{{"name": "x"}}]}}}}',
    "a list in an indented object": json.dumps({"page": 1, "reviews": json.loads(ARRAY)}, indent=1),
    "zip": zipped({"README": CLEAN, "__MACOSX/._a": "x", "a/": "", "a/items.csv": "item,title", "a/b.csv": CLEAN}),
    "zip of parts": zipped({"1.jsonl.gz": gzip.compress(LINES.encode()), "2.csv": CLEAN, "logo": bytes(range(256))}),
    "Excel by openpyxl": with_openpyxl(Notes=[["Read me"]], Empty=[], Ratings=[["Title"], [], *CELLS]),
    "Excel, a sheet a month": with_openpyxl(January=CELLS[:3], February=[CELLS[0], *CELLS[3:]]),
    "Excel by XlsxWriter, with dates from 1904": with_xlsxwriter(TYPED, date_1904=True),
    "Excel in a zip": zipped({"book.xlsx": with_xlsxwriter(TYPED)}),
    **{f"LibreOffice's {path.suffix}": path.read_bytes() for path in SAVED_BY_LIBREOFFICE},
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "JSON Lines": LINES.replace("\n", "\n\n"),
    "JSON array": json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]], indent=2),
    "Parquet": parquet(TYPED),
    # CLEAN, from pyarrow's write_table, with a dictionary of items and with times in INT96 as Spark has them
    "Parquet by Apache Arrow": Path(__file__).with_name("clean.parquet").read_bytes(),
    "Parquet, other types": parquet(
        TYPED.cast({"item": pl.Categorical, "rating": pl.Decimal(2, 1), "ts": pl.Datetime("ns", "UTC")})
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_result(write, form):
    assert held(write(FORMS[form])) == RIGHT


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize(("before", "after"), [(" ", ""), (" ", "  "), ("\u00a0", "\u00a0"), ("", " "), ("  ", "")])
def test_spaces_around_quoted_values(write, separator, before, after):
    rng = random.Random(0)
    pieces = ["a", " ", '"', separator, "\n", f'{separator} "']
    items = [f"{n}{''.join(rng.choices(pieces, k=6))}." for n in range(100)]
    items = [item for item in items if "\n" not in item or item.count(separator) < 2]  # others may be rows
    rows = [("text", "item", "rating"), *((f"a{separator} b", item, "1") for item in items)]
    padded = ([before + '"' + cell.replace('"', '""') + '"' + after for cell in row] for row in rows)
    assert held(write("\n".join(map(separator.join, padded)))) == {item: {1: 1} for item in items}


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("count", [2, 100])
def test_an_open_quote_in_the_header_swallows_no_rows(write, separator, count):
    text = 'item,rating,"comment\n' + "".join(f"i{n},1,ok\n" for n in range(count))
    assert len(held(write(text.replace(",", separator)))) == count


@pytest.mark.parametrize(
    ("content", "items"),
    [
        ('item\trating\t"text\nA\t1\tok\nB\t1\tsize 5"\nC\t1\tok\n', "ABC"),
        ('item,rating,"text\nA,1,"ok"\nB,1,ok\n', "AB"),
        ("product_id,stars,entity,aspect\nA,1,item,overall\nB,1,item,overall\n", "AB"),
        ("user,product_id,stars,entity,genre\nu,A,1,item,Drama\nu,B,1,item,Action\n", "AB"),
        ('item,rating,text\nA,1,ok\nB,1,"Nice; item; overall; good"\n', "AB"),
        ('item,rating,text\nA,1,"Nice,\nitem,overall\ngood"\nB,1,ok\n', "AB"),
        ('item\trating\ttext\nA\t1\t "great\nB\t1\nC\t1\tso so"\nD\t1\tx\n', "ABCD"),
        ('item\trating\n"A" \t1\n"A"\t1\n "A"\t1\n', "AAA"),
        ('item,rating,text\nA,1,"one\ntwo, three, four"\n', "A"),
        ('rating\titem\n1\t"A"\n1\t"A"\u00a0\n', "AA"),
        ('item\trating\ttext\n"A" \t1\t"great\n"A"\t1\tok\nA\t1\tok\n', "AAA"),
    ],
)
def test_odd_text_costs_no_rows(write, content, items):
    assert held(write(content)) == {item: {1: items.count(item)} for item in items}


def test_a_row_that_says_item_is_no_header(write):
    assert held(write("item,rating,text\nItem,1,user\n")) == {"Item": {1: 1}}
    titled = write('Item,all\nitem,"One\nstar",b\nA,1,2\n')
    assert held(titled, settings(scale={"max": 2}), counts="One star,b") == {"A": {0: 1, 1: 2}}


def test_a_file_with_no_header(write):
    assert held(write("```csv\nA,1\n```\n"), columns="item,rating") == {"A": {1: 1}}
    assert held(write("A,1,\nA,1,\n"), columns="item,rating") == {"A": {1: 2}}
    path = write(CLEAN.partition("\n")[2].replace(",", "::"))
    assert held(path, columns="user,item,rating,ts") == RIGHT
    with pytest.raises(BadInput, match=r"no header(?s:.*)column 1: u1, u2 \(2 distinct\)"):
        held(path)
    with pytest.raises(BadInput, match="has 4 columns, but --columns names 3"):
        held(path, columns="user,item,rating")


def test_parquet_structs_numeric_ids_and_weights(write):
    frame = pl.DataFrame(
        {"product": [{"sku": 7.0}] * 2, "rating": [2, float("nan")], "confidence": [None, [1, 1, 0, 0, 0]]},
        strict=False,
    )
    assert held(write(parquet(frame)), settings(), item="product.sku") == {"7": {0: 0.5, 1: 1.5}}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("asin,parent_asin,rating\n", {}, "both 'asin' and 'parent_asin' could be the item"),
        ("item,rating,rating\nA,1,2\n", {}, "two columns called rating"),
        ("item,y\nA,1\n", {}, "no column for the rating; it has: item, y"),
        (CLEAN, {"user": "who"}, "no column who for the user"),
        (FORMS["JSON Lines"], {"user": "who"}, "No event in .* has who"),
        (CLEAN, {"review_id": "which"}, "no column which for the review_id.*Check --review-id"),
        (CLEAN, {"review_id": "review_id"}, "no column review_id"),
        (FORMS["JSON Lines"], {"review_id": "which"}, "No event in .* has which. Check --review-id"),
        ("item,user,action\n,guest,erase_user\n", {}, "line 2: erase_user names a user in input.nobody"),
        (CLEAN, {"where": ["status=ok"]}, "no column status"),
        (FORMS["JSON Lines"], {"where": ["status=ok"]}, "No event in .* has status to filter by"),
        (CLEAN, {"labels": "down,up"}, "--labels names 2 levels.*--scale"),
        ("item,rating,Action\nA,1,0\n", {}, 'the action is .* set --action ""'),
        ("item,rating,date\nA,1,20240131\n", {}, "20240131 in the column date could be dates or Unix times"),
        (CLEAN, {"where": ["status"]}, "COLUMN=VALUE"),
        (CLEAN, {"date_order": "ymd"}, "date_order"),
        (CLEAN, {"counts": "a,b"}, "10 levels"),
        ("item,rating,ts\nA,1,01/02/2024\n", {"skip_bad": True}, "line 2: the date 01/02/2024 could be day or month"),
        ("item,rating,ts\nA,1,45338.5\n", {}, "day numbers"),
        ("item,rating,ts\nA,1,2200-01-01\n", {}, "line 2: the time lies over a day in the future"),
        ("item,rating\nA,4,5\n", {}, "line 2: the row has more values"),
        ('title\nitem,rating,text\nA,1,"a\nb"\n\nA,9,c\n', {}, "line 6: the rating 9 is off the scale.*--scale"),
        ('item,rating,text\nA,1,"5\\" disk"\nB,1,"3\\" disk"\n', {}, "line 2: a quote is out of place"),
        ('item,rating\nA,1\n"B,2\nC,3\n', {}, "line 3: a quote is out of place"),
        ('{"item":"A","rating":1}\n\n{"item":"A"', {}, "line 3: the value is not JSON"),
        ('# note\n```\n{"item":"A","rating":9}\n```', {}, "line 3: the rating 9"),
        (f"{LINES}\n/* late */ {LINES}", {}, "line 5: the value is not JSON"),
        (f'{LINES}\n/* 5 */ {{"item":"B","rating":1}} /* checked */', {}, "line 5: the value is not JSON"),
        ('[{"item":"A","rating":1},\n/* 2 */ {"item":"B","rating":1}, /* ok */\n{}]', {}, r"character \(line 2\)"),
        ('item,rating,text\nA,1,"great\nB,1,ok', {}, "line 2: a quote is out of place"),
        ('item,rating,text\nA,1,"great\nB,1,"good\n', {}, "line 2: a quote is out of place"),
        ('item,"rating,text\n\nA,1,Nice; item; overall; good\n', {}, "no column for the rating"),
        ('item,rating,text\nA,1,"a\nb"\nB,1,"great\nC,1,"good\n', {}, "line 4: a quote is out of place"),
        ('/* 1 */ {"item":"A","rating":1,"text":"Nice; item; overall; good"} /* ok */', {}, "line 1: .* not JSON"),
        ("item,rating\nA,1\n~~~Sale~~~,\n", {}, "line 3: "),
        ("```\nitem,rating\nA,1\n~~~,\n```", {}, "line 4: "),
        ("product_id,stars,entity,aspect\nA,good,item,overall\n", {}, "line 2: the rating"),
        ("product,stars,entity,aspect\nA,1,item,overall\n", {}, "no column for the item; it has: product"),
        ('item,rating,text\nA,1, "great\nB,1,ok\nC,1,so so"\n', {}, "line 2: a quote opens a value that takes in"),
        (f"```json {LINES}", {}, "line 1: the value is not JSON"),
        ('// all\n[{"item":"A",\n"rating":?}]', {}, r"invalid character \(line 3\)"),
        ("Here are the ratings:\n" + LINES, {}, "line 1: the value is not JSON.*--skip-bad"),
        ('"Item\nID",rating\nA,9\n', {}, "line 3: the rating 9"),
        ('item,"Rating\n(1-5)"\nA,1\n', {}, r"no column for the rating; it has: item, Rating \(1-5\)"),
        ("Item,all\nuser,item,y\nu1,A,1\n", {}, "no column for the rating; it has: user, item, y"),
        ("item,rating\nA,1\n\nrating,item\n2,3\n", {"skip_bad": True}, "lines 1 and 4 could both be the header"),
        ("user,item,rating\nWho,Item,Score\nu1,A,1\n", {}, "lines 1 and 2 could both be the header"),
        ('text, item, rating\n"a,\nb", A, 1\nc, "B, 2\n', {}, "line 4: a quote is out of place"),
        (bytes(range(256)), {}, "not text in one encoding"),
        ("item,rating\nA,4 out of 10\n", {"skip_bad": True}, "is out of 10, but the scale is 0.5:5:0.5"),
        ("item,rating,ts\nA,1,x\nA,1,x\n", {}, r"check --ts. 2 of 2 rows there are bad.$"),
        (CLEAN, {"item": "{kind}:{item}"}, "no column kind for the item"),
        (CLEAN, {"item": "{kind"}, "not a template"),
        ("kind,key,rating\ntv,,1\n", {"item": "{kind}:{key}"}, "line 2: a field of the item's template is empty"),
        (CLEAN, {"where": ["user.verified=true"]}, "No event in .* has user.verified to filter by"),
        (CLEAN, {"wide": "Q*"}, "No column of .* matches --wide"),
        (CLEAN, {"wide": "r*", "item": "item"}, "--wide does not go with --item"),
        ("Who,Q1,Q2\na,1,2\nb,3,x\n", {"wide": "Q*"}, "line 3, column Q2: the rating is 'x'"),
        (f"item,{'long ' * 20}name\nA,x\n", {}, f"it has: item, {'long ' * 20}name"),
        (f'{{"new": {ARRAY}, "old": {ARRAY}}}', {}, "both new and old could be the list"),
        (f'{{\n"all": {ARRAY},\n}}', {}, r"not one JSON document.*line 3"),
        (zipped({"a.csv": CLEAN, "b.csv": "item,rating\nA,4.2"}), {}, r"Several parts .*: a.csv, b.csv. Name one"),
        (zipped({"a.csv": "x,y\n", "b.png": bytes(range(256))}), {}, "No part has"),
        (zipped({"a.csv": CLEAN})[:-30], {}, "Cannot read"),
        (zipped({"xl/workbook.xml": "<"}), {}, "Cannot read"),
        (
            with_openpyxl(Data=[["Title"], [], ["item", "rating", "text"], ["A", 1, "a\nb"], ["A", 9]]),
            {},
            "Data, row 5",
        ),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "Cannot read"),
        (parquet(TYPED.with_columns(ts=pl.lit(10**15).cast(pl.Datetime("ms")))), {}, "outside the years"),
        (b"PAR1 and no more", {}, "Cannot read"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_what_is_wrong_is_named(write, content, options, message):
    with pytest.raises(BadInput, match=message):
        held(write(content), **options)


@pytest.mark.parametrize(
    ("ratings", "hint"),
    [
        ([4, 4.5], "--scale 0.5:5:0.5 fits every rating.$"),
        ([0, 0, 3], "If 0 means no rating, give --unrated 0. If it is a rating, --scale 0:5:1 fits every one.$"),
        ([6, *[1] * 9000, 0, *[10] * 200], "--scale 0:10:1 fits every rating.$"),  # the 0 is in a later block
        ([-2, 0, 2], "--scale -2:2:2 fits"),
        ([4.27, 3.1415], "They run from 3.1415 to 4.27. Check --rating and --scale.$"),
        ([55, *[5] * 200], "--skip-bad.$"),
    ],
)
def test_the_hint_for_a_rating_off_the_scale_goes_by_all_ratings(write, monkeypatch, ratings, hint):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(sources, "HEAD_BYTES", 1000)
    with pytest.raises(BadInput, match=hint):
        held(write("item,rating\n" + "".join(f"A,{rating}\n" for rating in ratings)), settings())


def test_skipping_many_ratings_off_the_scale_gets_the_hint_too(write, capsys):
    held(write("item,rating\nA,4.5\nA,3.5\nA,1\n"), settings(), skip_bad=True)
    assert "--scale 0.5:5:0.5 fits every rating" in capsys.readouterr().err


def test_the_first_text_that_is_not_ascii_settles_the_encoding(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    monkeypatch.setattr(sources, "HEAD_BYTES", 100)
    rest = b"A,1\n" * 200 + "Café €,1\n".encode("cp1252")
    assert held(write(b"item,rating\n" + rest)) == {"A": {1: 200}, "Café €": {1: 1}}
    with pytest.raises(BadInput, match="not text in one encoding"):
        held(write("item,rating\nCafé €,1\n".encode() + rest))


def test_several_files_are_read_once_each_and_in_order(tmp_path, capsys):
    (tmp_path / "part2.csv").write_text("item,user,rating,date\nA,u1,1,13/01/2024\nB,u1,1,\n")
    (tmp_path / "part10.csv").write_text("date;rating;user;item\n01/02/2024;2;u1;A\n;2;u1;B\n")
    (tmp_path / "guests.jsonl").write_text('{"item": "C", "rating": 3}')
    files = [tmp_path / "part*.csv", tmp_path / "guests.jsonl", tmp_path / "guest?.jsonl"]
    assert held(files, settings()) == {"A": {1: 1}, "B": {1: 1}, "C": {2: 1}}
    assert capsys.readouterr().err.replace(f"{tmp_path}/", "").splitlines()[:2] == [
        "part2.csv and part10.csv: item from item, user from user, rating from rating, ts from date.",
        "guests.jsonl: item from item, rating from rating; no user, so each row counts as one person; "
        "no time, so all count as rated now.",
    ]


def test_a_path_goes_on_into_a_zip_or_a_workbook(write):
    path = write(zipped({"ml/a.dat": "u1::A::1", "ml/b.dat": "u1::B::1", "ml/users.dat": "u1::F::25::x"}))
    assert list(held(path / "a.dat", columns="user,item,rating")) == ["A"]
    assert list(held(path / "ml/?.dat", columns="user,item,rating")) == ["A", "B"]
    with pytest.raises(BadInput, match=r"Several parts .*: ml/a.dat, ml/b.dat\."):
        held(path, columns="user,item,rating")
    path = write(with_openpyxl(Means=[["item", "rating"], ["A", 4.27]], Ratings=CELLS))
    assert held(path / "Ratings") == RIGHT


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ('Films\nmovieId,title,genres\n007,"Up, Up",Crime|Drama\n', ()),
        ("007::Up, Up::Crime|Drama\n", ("item", "title", "genres")),
        ('[{"item": "007", "title": "Up, Up", "genres": "Crime|Drama"}]', ()),
    ],
)
def test_a_table_of_anything_else(write, content, columns):
    batches = []
    opener = sources.Opener(header_names(Input())._replace(needed={"item"}), columns)
    opener.read(write(content), lambda source: batches.extend(batches_of(source, Layouts({}, ["title", "genres"]))))
    events = batches[0]().events
    found = [*events.column("item"), *events.other("title"), *events.other("genres")]
    assert found == ["007", "Up, Up", "Crime|Drama"]


QUALTRICS = [
    ["StartDate", "ResponseId", "Q1_1", "Q1_2"],
    ["Start Date", "Response ID", "How good is it?\n- Pizza", "How good is it?\n- Soup"],
    [json.dumps({"ImportId": name}) for name in ("startDate", "_recordId", "QID1_1", "QID1_2")],
    ["2024-03-01 09:00:00", "R_1", 5, 3],
    ["2024-03-01 09:05:00", "R_2", 5, None],
]


def test_a_survey_from_qualtrics(write):
    csv.writer(text := io.StringIO()).writerows(QUALTRICS)
    for content in (text.getvalue(), with_openpyxl(Sheet0=QUALTRICS[:2] + QUALTRICS[3:])):
        assert held(write(content), settings(), wide="Q1_*") == {"Q1_1": {4: 2}, "Q1_2": {2: 1}}
        assert list(held(write(content), settings(), wide="How*")) == [
            "How good is it? - Pizza",
            "How good is it? - Soup",
        ]


def test_a_survey_with_a_user_keeps_each_persons_last_answers(write):
    path = write("Email,Pizza,Soup\na,bad,bad\nb,good,\na,good,\n")
    found = held(path, settings(scale={"max": 2}), wide="*", user="email", labels="bad,good")
    assert found == {"Pizza": {1: 2}, "Soup": {0: 1}}
    typed = write(parquet(pl.DataFrame({"a": [1, None], "b": [2.0, 2.0]})))
    assert held(typed, settings(), wide="*") == {"a": {0: 1}, "b": {1: 2}}


def test_paths_lead_into_lists_and_json_text(write, capsys):
    tags = [[{"name": "x"}, {"name": "y"}], []]
    frame = pl.DataFrame({"item": ["A", "B"], "scores": [[2], [3]], "product": [{"tags": each} for each in tags]})
    configured = settings(boards=["all", "tag:{product.tags.1.name}"])
    assert held(write(parquet(frame)), configured, "tag:y", rating="scores.0") == {"A": {1: 1}}
    (records,) = read_events(write(parquet(frame)), configured, FileOptions(rating="scores.0"))
    assert json.loads(records[0][1])["product.tags.1.name"] == "y"
    path = write('item,rating,meta\nA,1,"{""spam"": false}"\nB,1,"{""spam"": true}"\n')
    assert held(path, configured, where=["meta.spam=false"]) == {"A": {0: 1}}
    assert "has product.tags.1.name, so none counts on a board" in capsys.readouterr().err


def test_ids_that_look_alike_are_named(write, capsys):
    path = write("item,user,rating\nRed Mug,Pat,1\nred  mug,pat,1\nTea,kim,1\n")
    for read in (read_histograms, read_events):
        read(path, HALF_STARS, FileOptions())
        notes = capsys.readouterr().err
        assert "apart: 'Red Mug', 'red  mug'." in notes
        assert "apart: 'Pat', 'pat'." in notes
    warnings = " ".join(check_file(path, HALF_STARS, FileOptions()).warnings)
    assert ("'Red Mug'" in warnings, "2 user ids" in warnings, "Pat" in warnings) == (True, True, False)


@pytest.mark.parametrize(
    ("header", "option", "right"),
    [
        ("item,rating,user,Review Time", {"ts": "Review Time"}, {4: 1}),
        ("item,rating,E-mail,ts", {"user": "E-mail"}, {4: 1}),
        ("item,rating,reviewerName,time", {}, {0: 1, 4: 1}),
    ],
)
def test_a_likely_column_that_is_not_read_is_named(write, capsys, header, option, right):
    path = write(f"{header}\nA,5,pat,2024-02-01\nA,1,pat,2024-01-01\n")
    held(path, settings())
    assert dict(re.findall(r'is not read.* give --(\w+) "(.*)"', capsys.readouterr().err)) == option
    assert held(path, settings(), **option) == {"A": right}
    assert "is not read" not in capsys.readouterr().err


def test_a_row_never_updated_goes_by_its_creation(write):
    path = write("item,username,rating,created_at,updated_at\nA,u,1,2024-01-01,2024-03-01\nA,u,2,2024-02-01,\n")
    assert held(path, settings()) == {"A": {0: 1}}


@pytest.mark.parametrize(
    ("item", "content"),
    [
        ("sku", "user,sku,item,prediction\nu1,tv:7,x,3"),
        ("sku", "user,item,prediction\nu1,tv:7,3"),
        ("{kind}:{key}", '{"user": "u1", "kind": "tv", "key": 7, "prediction": 3}'),
        ("{kind}:{key}", "user,item,prediction\nu1,tv:7,3"),
    ],
)
def test_predictions_name_their_item_as_the_ratings_do_or_as_usual(write, item, content):
    assert read_predictions(write(content), settings(), FileOptions(item=item)).items == ["tv:7"]


def test_a_missing_file():
    with pytest.raises(BadInput, match="No such file"):
        held(Path("no such file.csv"))


def test_blocks_end_between_rows_and_keep_line_numbers(write, monkeypatch, capsys):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 20_001)
    rows = [f'A,{"x" if n in (5, 29_000) else 1},"two\nlines"' for n in range(30_000)]
    assert held(write("\n".join(["item,rating,text", *rows])), skip_bad=True) == {"A": {1: 29_998}}
    notes = capsys.readouterr().err
    assert all(part in notes for part in ("line 12:", "line 58002:", "2 bad rows"))


def test_values_that_first_appear_late_in_a_table(write):
    text = "item,rating,action,status\n" + "A,1,,\n" * 3000 + "A,2,RATE,\nA,3,,spam\nB,,announce,\n"
    assert held(write(text), where=["status="]) == {"A": {1: 3000, 3: 1}, "B": {}}


@pytest.mark.parametrize("column", ["item", "rating", "ts", "action", "confidence", "genre"])
def test_a_parquet_column_of_an_unfit_type_is_named(write, column):
    two_numbers = [pl.lit([1, 2], pl.Array(pl.Int8, 2))] * (column != "genre")  # which would be two boards
    for unfit in (pl.lit(b"x"), pl.duration(days=1), *two_numbers, pl.lit([{"a": 1}])):
        frame = pl.DataFrame({"item": ["A"]} | ({} if column == "confidence" else {"rating": [1]}))
        with pytest.raises(BadInput, match=f"row 1: .*({column}|time)"):
            held(write(parquet(frame.with_columns(unfit.alias(column)))), settings(boards=["all", "{genre}"]))


def test_filters_labels_and_unrated(write):
    path = write("item,user,rating,spam,deleted\nA,u1,up,False,\nA,u2,up,TRUE,\nA,u3,down,false,2024\nA,u4,?,false,\n")
    options = {"where": ["spam=false", "deleted="], "labels": "down,up", "unrated": "?"}
    assert held(path, settings(scale={"max": 2}), **options) == {"A": {1: 1}}


def test_a_doubled_cr_leaves_an_empty_user_empty(write):
    assert held(write("item,rating,user\r\r\nA,1,\r\r\nA,1,\r\r\n")) == {"A": {1: 2}}


def test_bare_quotes_in_a_tsv_swallow_no_rows(write):
    reviews = 'product_id\tstar_rating\treview_body\nA\t1\t"Great\nB\t1\tok\nC\t1\tfor size 5"\n'
    assert list(held(write(reviews))) == ["A", "B", "C"]
    assert list(held(write('item\trating\ttext\n"A"\t1\t"two\nlines"\n'))) == ["A"]


def test_a_column_that_only_looks_like_the_id_or_the_action_can_be_left_out(write, capsys):
    path = write("id,asin,rating,Action\np1,A,1,0\np1,A,1,0\np1,A,1,1\n")
    with pytest.raises(BadInput, match='To count every row, give --id ""'):
        held(path, action="")
    assert "--id" in check_file(path, HALF_STARS, FileOptions(action="")).warnings[0]
    assert held(path, action="", id="id") == {"A": {1: 1}}
    assert "2 of 3 ratings gave way to a newer row with the same item and id" in capsys.readouterr().err
    assert held(path, action="", id="") == {"A": {1: 3}}
    assert "gave way" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("row", "options", "doubt"),
    [
        ("Total,,1", {}, "Total, is ranked as an item"),
        ("9.78044E+12,u1,1", {}, "rounded items"),
        ("A,u1,1", {"where": ["user=U1"]}, "Nothing counts as a rating"),
    ],
)
def test_what_is_valid_but_doubtful_gets_a_note(write, capsys, row, options, doubt):
    path = write(f"item,user,rating\n{row}\n")
    read_events(path, HALF_STARS, FileOptions(**options))
    assert doubt in capsys.readouterr().err
    assert doubt in check_file(path, HALF_STARS, FileOptions(**options)).warnings[0]


@pytest.mark.parametrize("guest", ["0", "guest", "NULL", "\\N", "NA"])
@pytest.mark.parametrize("first", ["review_id", "number"])
def test_guests_are_not_one_person(write, guest, first):
    rows = [(1, guest, 5), (2, guest, 5), (3, guest, 5), (4, 12, 2), (5, guest, 1)]
    path = write(f"{first},product_id,user_id,rating\n" + "".join("{},mug,{},{}\n".format(*row) for row in rows))
    assert held(path, settings()) == {"mug": {0: 1, 1: 1, 4: 3}}
    assert held(path, settings(nobody=[])) == {"mug": {0: 1, 1: 1}}


@pytest.mark.parametrize(
    ("rows", "stars"),
    [
        ("A,u1,r1,1,\nA,,r1,5,", 5),  # an edit with no user
        ("A,u1,r1,1,\nA,u2,r2,5,\nA,,r1,,retract", 5),
        ("A,u1,r1,1,\nA,u1,r2,4,\nA,u1,r1,,retract", 4),  # deleting an older review leaves the newer
        ("A,u1,r1,1,\nA,u1,r2,4,\n,,r2,,retract", 1),  # and deleting the newer lets the older count again
        ("A,u1,,1,\nA,u1,r2,4,\n,,r2,,retract", None),  # but not a rating that came with no review id
        ("A,u1,r1,1,\nA,u1,r2,4,\nA,u1,,,retract", None),
        ("A,u1,r1,1,\nA,u1,,,retract\nA,,r1,2,", 2),
        ("A,u1,r1,1,\n,u1,,,erase_user\nA,,r1,2,", None),
        (",,r9,,retract", None),
    ],
)
def test_reviews(write, rows, stars):
    path = write(f"item,user,id,rating,action\n{rows}\n")
    assert held(path, settings(), review_id="id") == ({"A": {stars - 1: 1}} if stars else {})


def test_a_retraction_by_review_id_is_sent_under_its_reviews_key(write):
    path = write(
        "item,user,review_id,rating,action\nA,u1,r1,1,\nB,,,1,\n,,r1,,retract\n,,r2,,retract\n,u1,,,erase_user"
    )
    (records,) = read_events(path, settings(), FileOptions())
    assert [key for key, _ in records] == [b"A", b"B", b"A", None, None]
    assert json.loads(records[2][1]) == {"item": None, "user": None, "review_id": "r1", "action": "retract"}


def test_check_counts_every_row_under_its_outcome_and_suggests_a_review_id(write):
    rows = ["A,u1,r1,5,,1", "A,,r1,,retract,1", "A,u2,,5,,0", "A,u3,,0,,1", "A,u4,,9,,1", "", "A,,,,view,1"]
    path = write("\n".join(["item,user,id,rating,action,live", *rows]))
    configured = settings(filter={"live": True}, unrated=[0], actions={"view": "ignore"})
    report = check_file(path, configured, FileOptions())
    assert report.outcomes == dict.fromkeys(["rated", "retracted", "unrated", "filtered", "ignored", "rejected"], 1)
    assert (report.read, report.actions) == (6, {"rate": 1, "retract": 3})
    assert 'review_id = "id"' in report.warnings[0]
    assert not check_file(path, configured, FileOptions(review_id="id")).warnings


def test_histograms(write):
    path = write('id,lang,a,b\n01,en,"1,234",5.0\n02,fr,,0\n\n01,en,1,1\n')
    configured, options = settings(scale={"max": 2}, boards=["all", "{lang}"]), {"item": "id", "counts": "a,b"}
    assert held(path, configured, **options) == {"01": {0: 1235, 1: 6}, "02": {}}
    assert held(path, configured, "fr", **options) == held(path, configured, where=["lang=fr"], **options) == {"02": {}}
    with pytest.raises(BadInput, match="pundit rank"):
        read_events(path, configured, FileOptions(**options))
    with pytest.raises(BadInput, match="Check --board"):
        held(path, configured, "de", **options)
    for count in ("-1", "1.5", "1.000", "many", "1.5e0", "-1e1"):
        with pytest.raises(BadInput, match="line 2: the count"):
            held(write(f"id,a,b\n01,{count},1\n"), configured, **options)


@pytest.mark.parametrize(
    ("rest", "items", "said"),
    [
        ("B,2,3.000E+00\nTotal,1002,4", "A B", "Total, is left out"),
        ("B,2,3\n,0,2\nSum,1002,6", "A B", "Sum, is left out"),
        ("B,2,3\n,0,2\nSum,1,6", "A B Sum", "Sum, is ranked as an item"),
        ("B,2,3\nTotal,1002,5", "A B Total", "Total, is ranked as an item"),
        ("Total,1000,1", "A Total", "Total, is ranked as an item"),
        ("B,2,3\nC,1002,4", "A B C", "C, is the sum of the others"),
    ],
)
def test_a_total_below_histograms_gets_a_note(write, capsys, rest, items, said):
    found = held(write(f"item,a,b\nA,1e+03,１\n{rest}\n"), settings(scale={"max": 2}), counts="a,b", skip_bad=True)
    assert (list(found), found["A"]) == (items.split(), {0: 1000, 1: 1})
    assert said in capsys.readouterr().err


def test_no_row_is_said_to_win_among_trials(write, capsys):
    for read in read_histograms, read_trials:
        read(write("user,item,rating\nu,A,1\nu,A,2\n"), settings(), FileOptions())
        assert ("later row wins" in capsys.readouterr().err) == (read is read_histograms)


def test_trials_keep_repeats_in_time_order(write):
    path = write("user,item,rating,ts,w1,w2,w3\nu2,B,3,9,,,\nu1,A,,5,0,1.5,\nu2,B,1,5,,,\nu1,A,,7,1,1,2\n")
    trials = read_trials(path, settings(scale={"max": 3}), FileOptions(confidence="w1,w2,w3"))
    assert [trials.user_names[user] for user in trials.users] == ["u1", "u2", "u1", "u2"]
    assert [trials.item_names[item] for item in trials.items] == ["A", "B", "A", "B"]
    assert trials.levels.tolist() == [-1, 0, -1, 2]
    assert trials.weights.tolist() == [[0, 1.5, 0], [1, 1, 2]]
    with pytest.raises(BadInput, match="--user"):
        read_trials(write("item,rating\nA,1\n"), settings(), FileOptions())


@pytest.mark.parametrize(
    "content",
    [
        "user,item,prediction\nu1,007,3.25\n",
        "Model A\nuserId;movieId;rating;est\n\nu1; 007;5;3,25\n",
        "user,item,prediction\nu1,007,３．２５\n",
        '{"user": "u1", "item": "007", "prediction": 3.25}',
        '```\n{"user": "u1", "item": "007", "prediction": 3.25}\n```',
        'Item,all\n"User\nID", note, item, pred\nu1, "a, b", 007, 3.25\n```',
    ],
)
def test_predictions(write, content):
    found = read_predictions(write(content), settings(), FileOptions())
    assert (found.users, found.items, found.values.tolist()) == (["u1"], ["007"], [3.25])


@pytest.mark.parametrize("row", ["u1,A,nan", "u1,A,", ",A,3", "u1,A,3,5"])
def test_bad_predictions(write, row):
    with pytest.raises(BadInput, match="line 3"):
        read_predictions(write(f"user,item,prediction\nu0,A,1\n{row}\n"), settings(), FileOptions())
