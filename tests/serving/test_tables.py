import csv

import pyarrow.parquet as pq
import pytest

from towerline.errors import InputError
from towerline.serving import tables

HARMLESS = ["007", "1e5", "NA", "null", "-9223372036854775808", "+351912", 'a,"b"\nc', "x=1", "ü"]
FORMULAS = ["=1+1", "@SUM(A1)", "-2+3", "+A1", "\t=1", " =1"]


def rows(ids):
    return [(name, name, 1, -0.5) for name in ids]


def test_csv_keeps_ids_and_disarms_formulas(tmp_path):
    tables.write(tmp_path / "out.csv", "user_id", rows(HARMLESS + FORMULAS))
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        written = [(row["user_id"], row["item_id"], row["score"]) for row in csv.DictReader(file)]
    assert written == [(name, name, "-0.5") for name in HARMLESS + [f"'{formula}" for formula in FORMULAS]]


@pytest.mark.parametrize("ids", [[], HARMLESS + FORMULAS])
def test_parquet_keeps_every_id_exactly(tmp_path, ids):
    tables.write(tmp_path / "out.parquet", "user_id", rows(ids))
    table = pq.read_table(tmp_path / "out.parquet")
    assert (table.column_names, table["item_id"].to_pylist()) == (["user_id", "item_id", "rank", "score"], ids)


def test_a_failure_midway_leaves_the_earlier_file(tmp_path):
    def failing():
        yield from rows(["a"])
        raise InputError("midway")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InputError):
        tables.write(tmp_path / "out.csv", "user_id", failing())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfname, User_ID\r\na,007\r\n\r\nb,NA\r\nc,007\r\nd,7\r\n",
        b"Readers to write to\nUser ID;name\n007 ;a\n NA;b\n;\n7;c",
        b"user_id\n007\n\nNA\n7\n",
    ],
)
def test_users_are_read_as_text_once_each(tmp_path, content):
    (tmp_path / "users.csv").write_bytes(content)
    assert tables.read_users(tmp_path / "users.csv") == ["007", "NA", "7"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"u1\nu2\n", "no column 'user_id'"), (b"", "no column"), (b"user_id\n\xff", "UTF-8"), (b"user_id\na,b", "row 2")],
)
def test_a_bad_users_file_is_named(tmp_path, content, message):
    (tmp_path / "users.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"users\.csv.*{message}"):
        tables.read_users(tmp_path / "users.csv")
