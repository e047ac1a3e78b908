import json
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from towerline.errors import InputError
from towerline.labeling import run as labeling
from towerline.labeling.config import LabelsConfig
from towerline.runtime.beam_config import BeamConfig
from towerline.tables import limits
from towerline.tables.contracts import contract

HEADER = "user_id,item_id,event,timestamp\n"
ONE = HEADER + "u,a,view,2024-03-01\n"


def test_rows_at_or_after_as_of_change_no_byte(read):
    def artifacts(events, items, users):
        snapshot = read(events=events, items=items, users=users, max_unusable_share=0.5)
        labeling.run(snapshot.folder, snapshot.folder, LabelsConfig(), BeamConfig())
        return snapshot.files()

    past = "u,a,view,2024-03-01\nu,a,view,never\nu,late,view,2024-03-02\nu,a,impression,2024-03-31 23:45\n"
    later = (
        "u,a,click,2024-04-01 00:00\nu,a,dismiss,2024-04-02\nv,b,unheard_of,2025-01-01\n1.5E+18,,rating,2024-05-01\n"
    )
    items, users = "item_id,labels,published_at\n", "user_id,country,valid_from\n"
    before = artifacts(HEADER + past, items + 'a,"x,y",2024-01-01\n', users + "u,DE,\n")
    after = artifacts(
        HEADER + later + past + later,
        items + 'late,p|q,2024-04-01\na,"x,y",2024-01-01\na,z,2024-06-01\n',
        users + "v,FR,2024-04-01\nu,DE,\nu,FR,2024-04-03\n",
    )
    assert len(before) == 9
    assert before == after
    assert before != artifacts(HEADER + past + "u,a,click,2024-03-31 23:59:59\n", items + "a,x,\n", users + "u,DE,\n")


def test_ties_keep_their_source_order_across_batches(read):
    rows = 260_000
    days = [date(2024, 3, 2 - row % 2) for row in range(rows)]
    log = pa.table({"user_id": ["bot"] * rows, "item_id": ["a"] * rows, "timestamp": days, "position": range(rows)})
    snapshot = read(events=(log, {"event": "impression"}))
    assert snapshot.column("events", "position") == [*range(1, rows, 2), *range(0, rows, 2)]


def test_a_catalogue_alone_gives_every_table_with_every_column(read):
    snapshot = read(items="item_id\nb\na\n")
    assert snapshot.column("items", "item_id") == ["a", "b"]
    assert pq.read_schema(snapshot.folder / "items.parquet").names == list(contract("items").columns)
    assert snapshot.column("events", "propensity") == snapshot.column("users", "attributes") == []
    assert (snapshot.summary.events, snapshot.summary.last_event) == (0, None)
    assert labeling.run(snapshot.folder, snapshot.folder, LabelsConfig(), BeamConfig())["observations"] == 0


def test_an_orders_file_is_both_log_and_catalogue(read):
    orders = (
        "Invoice,Code,Name,Qty,Date,Customer\n1,a,Mug,1,2024-03-01,7\n2,a,,1,2024-03-02,7\n3,a,,1,2024-03-02,\n"
        "4,a,Cup,1,2024-03-03,8\n5,a,Mug,2,2024-03-03,9\nC6,a,Cup,1,2024-03-04,7\n"
        "7,POST,Postage,1,2024-03-04,7\n8,a,Cup,-1,2024-03-04,7\n"
    )
    settings = {
        "columns": {"user_id": "Customer", "item_id": "Code", "timestamp": "Date", "title": "Name"},
        "event": "purchase",
        "keep": [{"column": "Qty", "at_least": 1}],
        "exclude": [{"column": "Invoice", "matches": "^C"}, {"column": "Code", "one_of": ["POST"]}],
    }
    snapshot = read(events=(orders, settings))
    assert snapshot.column("events", "user_id") == ["7", "7", None, "8", "9"]
    assert snapshot.column("items", "title") == ["Mug"]
    assert snapshot.column("items", "published_at") == [datetime(2024, 3, 1, tzinfo=UTC)]
    assert (snapshot.summary.dropped, snapshot.summary.repeat_share) == ({"filtered": 3}, 0.25)


def test_unusable_rows_are_counted_and_saved_with_their_reason(read):
    log = ONE + "u,a,Cart,2024-03-01\nu,a,ping,2024-03-01\n"
    log += "u,,view,2024-03-01\nu,a,rating,2024-03-01\nu,a\nu,z,view,2024-03-01\n"
    events = (log, {"names": {"cart": "bookmark", "ping": "ignore"}})
    snapshot = read(events=events, items="item_id,title\na,old\na,new\n", max_unusable_share=0.6)
    unusable = ["missing_item_id", "rating_without_value", "malformed_row", "unknown_item"]
    assert snapshot.column("events", "event") == ["view", "bookmark"]
    assert snapshot.column("items", "title") == ["new"]
    assert snapshot.summary.dropped == dict.fromkeys([*unusable, "ignored_event", "items_repeated_id"], 1)
    assert snapshot.column("dropped", "reason") == unusable
    assert json.loads(snapshot.column("dropped", "content")[-1])["item_id"] == "z"
    with pytest.raises(InputError, match=r"3 of 6 rows of events cannot be used.*max_unusable_share"):
        read(events=events)


def test_feedback_counts_once_and_cannot_stop_a_run_or_invent_an_item(read, tmp_path):
    rows = [
        {"item_id": "a", "event": "like", "timestamp": "2024-03-05T00:00:09Z", "event_id": "e"},
        {"item_id": "a", "event": "like", "timestamp": "2024-03-05T00:00:00Z", "event_id": "e", "request_id": "r"},
        {"item_id": "invented", "event": "like", "timestamp": "2024-03-05T00:00:00Z"},
        {"item_id": "a", "event": "nonsense", "timestamp": "2024-03-05T00:00:00Z"},
    ]
    files = [tmp_path / f"{number}.jsonl" for number in range(len(rows))]
    for file, row in zip(files, rows, strict=True):
        file.write_text(json.dumps(row))
    snapshot = read(events=(ONE, {"event": "purchase"}), feedback=files)
    assert snapshot.column("events", "event") == ["purchase", "like"]
    assert snapshot.summary.last_event == datetime(2024, 3, 5, tzinfo=UTC)
    assert snapshot.summary.dropped == {"repeated_event_id": 1, "unknown_event": 1, "unknown_item": 1}


def test_an_erased_user_is_in_no_table(read):
    log = ONE + "gone,a,view,2024-03-01\ngone,a,view,never\ngone,a\n"
    snapshot = read(events=log, users="user_id\ngone\n", erased={"gone"}, max_unusable_share=0.5)
    assert snapshot.summary.dropped == {"erased_user": 2, "malformed_row": 1, "users_erased_user": 1}
    assert "gone" not in str([pq.read_table(file).to_pylist() for file in snapshot.folder.glob("*.parquet")])


def test_look_back_gives_the_same_snapshot_whether_or_not_row_groups_are_skipped(read, tmp_path):
    times = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(91)]
    log = pa.table({"user_id": ["u"] * 91, "item_id": ["a"] * 91, "event": ["view"] * 91, "timestamp": times})
    pq.write_table(log, grouped := tmp_path / "grouped.parquet", row_group_size=7)
    snapshot = read(events=grouped, lookback="10D")
    assert snapshot.column("events", "timestamp") == times[-10:]
    assert snapshot.summary.dropped == {"before_lookback": 81}
    assert snapshot.files() == read(events=log, lookback="10D").files()


def test_only_narrows_the_catalogue_and_its_events(read):
    tables = {"events": ONE + "u,b,view,2024-03-01\n", "items": "item_id,language\na,en\nb,de\nc,\n"}
    snapshot = read(**tables, only={"language": ["de"]})
    assert snapshot.column("items", "item_id") == snapshot.column("events", "item_id") == ["b"]
    with pytest.raises(InputError, match="No item matches"):
        read(**tables, only={"language": ["fr"]})


def test_users_keep_dated_rows_and_only_the_named_attributes(read):
    users = "user_id,valid_from,Plan,spend\nu,2024-02-01,paid,9\nu,,free,9\nv,,,3\n"
    snapshot = read(events=ONE, users=(users, {"attributes": ["plan"]}))
    assert snapshot.column("users", "attributes") == [["plan=free"], ["plan=paid"], []]


def test_vectors_come_as_lists_text_or_chunks(read):
    chunks = pa.table(
        {
            "item_id": ["a", "a", "z"],
            "start": [80, 0, 0],
            "end": [150, 100, 5],
            "embedding": pa.array([[0, 1], [1, 0], [1, 1]], pa.list_(pa.float16())),
        }
    )
    snapshot = read(items='item_id,embedding\na,"[0.5, 1]"\nb,2 -1e0\nc,\n', chunks=chunks)
    assert snapshot.column("items", "embedding") == [[0.5, 1], [2, -1], None]
    assert snapshot.column("chunks", "embedding") == [[1, 0], [0, 1]]
    assert snapshot.summary.dropped == {"chunks_unknown_item": 1}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({}, "no table to read"),
        ({"events": HEADER}, "gives no item"),
        ({"events": HEADER + "u,a,view,2030-01-01\n"}, "1 rows are at or after .* --as-of"),
        ({"events": ONE, "items": "item_id\nitem-a\n"}, r"such as 'a' \(.*row 2\).*'item-a'"),
        ({"items": "item_id,embedding\na,1 2\nb,1 2\nc,1 2 3\n"}, "row 4: embedding has 3 numbers, but others have 2"),
        ({"items": "item_id,embedding\na,1 nan\n"}, "finite numbers"),
        ({"items": f"item_id\n{'a' * 513}\n"}, "at most 512 characters"),
    ],
)
def test_tables_that_cannot_make_a_release_are_refused(read, tables, message):
    with pytest.raises(InputError, match=message):
        read(**tables)


def test_a_log_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setitem(limits.ROWS, "events", 1)
    with pytest.raises(InputError, match=r"limit is 1 rows of events.*data\.lookback"):
        read(events=ONE + "u,a,view,2024-03-02\n")


def test_parquet_past_the_limit_is_refused_unread_unless_the_cut_spares_it(read, monkeypatch):
    monkeypatch.setitem(limits.ROWS, "events", 1)
    times = pa.table({"timestamp": [datetime(2024, 3, day, tzinfo=UTC) for day in (1, 20)]})
    with pytest.raises(InputError, match="limit is 1 rows"):
        read(events=times)  # Reading it would have missed the other columns.
    log = pa.table({"user_id": ["u"] * 2, "item_id": ["a"] * 2, "event": ["view"] * 2, "timestamp": times["timestamp"]})
    assert read(events=log, lookback="20D").summary.events == 1
    assert read(events=log, as_of=datetime(2024, 3, 10, tzinfo=UTC)).summary.events == 1
