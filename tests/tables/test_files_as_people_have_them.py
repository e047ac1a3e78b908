import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from towerline.errors import InputError

HEADER = "user_id,item_id,event,timestamp,value\n"
ROWS = "u1,007,view,2024-03-04T08:00:00Z,0.5\nu2,b,rating,2024-03-05T09:30:00Z,4.5\n"
CLEAN = HEADER + ROWS
TIMES = [datetime(2024, 3, 4, 8, tzinfo=UTC), datetime(2024, 3, 5, 9, 30, tzinfo=UTC)]
EXPECTED = {
    "user_id": ["u1", "u2"],
    "item_id": ["007", "b"],
    "event": ["view", "rating"],
    "timestamp": TIMES,
    "value": [0.5, 4.5],
}


def timed(first, second):
    return CLEAN.replace("2024-03-04T08:00:00Z", first).replace("2024-03-05T09:30:00Z", second)


def assert_clean(snapshot):
    assert {name: snapshot.column("events", name) for name in EXPECTED} == EXPECTED
    assert snapshot.summary.dropped == {}


SPELLINGS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "header case and spaces": " User ID ,itemId,EVENT, Timestamp,Value\n" + ROWS.replace(",", ", "),
    "empty rows": HEADER + "\n,,,,\n" + ROWS + "  \n\n",
    "title above the header": "Events, March\n,,,,\n\n" + CLEAN,
    "event names in any case": CLEAN.replace("view", "VIEW").replace("rating", "Rating"),
    "mixed offsets": timed("2024-03-04 09:00:00 +01:00", "2024-03-05T04:00-0530"),
    "epoch seconds and milliseconds": timed("1709539200", "1709631000000"),
    "epoch microseconds and nanoseconds": timed("1709539200000000", "1709631000000000000"),
    "declared day first": (timed("04/03/2024 08:00", "05/03/2024 09:30"), {"time_format": "%d/%m/%Y %H:%M"}),
    "declared encoding": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "parquet": pa.table(EXPECTED),
    "parquet with categories and epochs": pa.table(
        EXPECTED | {"event": pa.array(["view", "rating"]).dictionary_encode(), "timestamp": [1709539200, 1709631000]}
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_read_like_a_clean_file(read, spelling):
    assert_clean(read(events=SPELLINGS[spelling]))


def test_folders_and_globs_mix_formats_and_skip_markers(read, tmp_path):
    folder = tmp_path / "shards [1]"
    folder.mkdir()
    (folder / "part-2.CSV.GZ").write_bytes(gzip.compress((HEADER + ROWS.splitlines()[0]).encode()))
    row = {"user_id": "u2", "item_id": "b", "event": "rating", "timestamp": 1709631000, "value": 4.5}
    (folder / "part-10.jsonl.gz").write_bytes(gzip.compress(json.dumps(row).encode()))
    (folder / "part-11.csv").write_text(HEADER.strip())
    (folder / "_SUCCESS").write_text("done")
    assert_clean(read(events=folder))
    assert_clean(read(events=tmp_path / "shards*" / "part-*"))


def test_times_without_a_zone_are_in_the_configured_one(read):
    assert_clean(read(events=timed("2024-03-04 09:00", "2024-03-05 09:30:00Z"), timezone="Europe/Berlin"))
    naive = pa.table(EXPECTED | {"timestamp": [datetime(2024, 3, 4, 9), datetime(2024, 3, 5, 10, 30)]})
    assert_clean(read(events=naive, timezone="Europe/Berlin"))


def test_ids_survive_as_text(read):
    ids = ["007", "7", "1e5", "NA", "null", "2.0", "18446744073709551615", "-9223372036854775808", "it's"]
    snapshot = read(events=HEADER + "".join(f"{name},{name},view,2024-03-04,\n" for name in ids))
    assert snapshot.column("events", "user_id") == snapshot.column("events", "item_id") == ids


def test_integer_ids_match_their_text_form(read, tmp_path):
    (log := tmp_path / "log.jsonl").write_text(
        '{"user_id":1,"item_id":9007199254740993,"event":"view","timestamp":"2024-03-04"}'
    )
    snapshot = read(events=log, items=pa.table({"item_id": [9007199254740993]}), users="user_id\n1\n")
    assert snapshot.column("events", "item_id") == ["9007199254740993"]
    assert snapshot.summary.users == 1


@pytest.mark.parametrize("cell", ["a b|c", "a b; c;;c", '"a b, c"', '"[""a b"", ""c""]"', "\"['a b', 'c']\""])
def test_lists_may_be_json_or_separated_text(read, cell):
    assert read(items=f"item_id,categories\n1,{cell}\n2,\n").column("items", "categories") == [["a b", "c"], []]


def test_a_comma_stays_inside_an_entry_where_the_column_has_bars(read):
    snapshot = read(items='item_id,labels\n1,"Arts, crafts"\n2,a|b\n')
    assert snapshot.column("items", "labels") == [["Arts, crafts"], ["a", "b"]]


def test_quoted_line_breaks_and_a_megabyte_of_text_are_kept(read):
    snapshot = read(items=f'item_id,text\n1,"one\n""two"""\n2,{"word " * 200_000}end\n3,5" nail\n')
    assert snapshot.column("items", "text") == ['one\n"two"', "word " * 200_000 + "end", '5" nail']


def test_settings_settle_ambiguous_numbers_and_float_ids(read):
    text = "user_id;item_id;event;timestamp;visible_ms\n17850.0;a;impression;2024-03-04;1.500\n"
    snapshot = read(events=(text, {"decimal": ",", "float_ids": True}))
    assert (snapshot.column("events", "user_id"), snapshot.column("events", "visible_ms")) == (["17850"], [1500])


REFUSED = {
    "day or month first": (
        timed("03/04/2024", "05/03/24"),
        r"row 2: '03/04/2024' is ambiguous.*data.events.time_format",
    ),
    "compact date": (timed("20240304", "20240305"), r"'20240304' is not a known time.*time_format"),
    "latin-1": (CLEAN.replace("u2", "é").encode("latin-1"), r"events.csv is not in the UTF-8.*data.events.encoding"),
    "latin-1 far down": ((CLEAN + ROWS * 400 + "é,a,view,2024-03-04,\n").encode("latin-1"), "data.events.encoding"),
    "latin-1 in a short row": ((CLEAN + ROWS * 400 + "é,a\n").encode("latin-1"), "data.events.encoding"),
    "utf-16": (CLEAN.encode("utf-16-le"), "data.events.encoding"),
    "float ids": (pa.table(EXPECTED | {"user_id": [1.0, None]}), r"'1.0' was stored as a float.*data.events.float_ids"),
    "rounded ids": (CLEAN.replace("007", "1.23457E+18"), r"row 2: item_id '1.23457E\+18'.*rounded"),
    "rounded despite the setting": ((pa.table(EXPECTED | {"user_id": [1.0, 2.0**53]}), {"float_ids": True}), "rounded"),
    "thousands or decimals": (CLEAN.replace("0.5", '"1,500"'), r"'1,500' is ambiguous.*data.events.decimal"),
    "point among semicolons": (CLEAN.replace(",", ";").replace("0.5", "1.500"), r"'1.500' is ambiguous"),
    "unknown event": (CLEAN.replace("view", "add_to_cart"), r"row 2: .*'add_to_cart' \(1 rows\).*data.events.names"),
    "missing column": (CLEAN.replace("item_id", "sku"), r"no column 'item_id'.*'sku'.*data.events.columns.item_id"),
    "repeated column": (CLEAN.replace("value", "item_id"), "2 columns named 'item_id'"),
    "misspelt mapping": ((CLEAN, {"columns": {"userid": "x"}}), "Did you mean user_id"),
    "bad pattern": ((CLEAN, {"exclude": [{"column": "event", "matches": "("}]}), r"data.events: correct '\('"),
    "bad time format": ((CLEAN, {"time_format": "%Q"}), "data.events: correct '%Q'"),
    "stray quote": (CLEAN.replace("0.5", '"0.5'), "line 2: a quote opens here"),
    "row number after short rows": (HEADER + "x\n\n" + ROWS + "u,a,view,soon,\n" * 2, "row 6: 'soon'"),
    "bytes for ids": (pa.table(EXPECTED | {"item_id": [b"\xff", b"a"]}), "cannot be read"),
    "times in the wrong unit": (
        pa.table(EXPECTED | {"timestamp": pa.array([2**62, 0], pa.timestamp("ms"))}),
        "cannot be read",
    ),
    "empty file": ("", "is empty"),
    "cut parquet": (b"PAR1 and no more", "cannot be read"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_is_ambiguous_or_wrong_names_its_cause_and_fix(read, fault):
    events, message = REFUSED[fault]
    with pytest.raises(InputError, match=message):
        read(events=events)
