import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from towerline.feedback import files
from towerline.feedback.batch import Batch
from towerline.feedback.event import Event
from towerline.feedback.live import MAX_LIVE_EVENTS, Live
from towerline.feedback.watermark import Watermark
from towerline.feedback.writer import Writer
from towerline.storage.folder import FolderStore

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def store(tmp_path):
    return FolderStore(tmp_path / "root")


def now():
    return datetime.now(UTC)


def stored_at(store, received, writer, *events):
    """A batch of (event_id, time) for user u, as a server would have written it then."""
    rows = [
        {"user_id": "u", "item_id": name, "event": "click", "timestamp": time.isoformat(), "event_id": name}
        for name, time in events
    ]
    files.write(store, Batch(received, writer, min(time for _, time in events)), rows)


def staged(store, watermark, folder):
    """The events that ingest keeps."""
    rows = [
        json.loads(line) for path in files.stage(store, watermark, folder) for line in path.read_text().splitlines()
    ]
    return [row["event_id"] for row in rows if datetime.fromisoformat(row["timestamp"]) < watermark.as_of]


def started(store, watermark, repeats=False):
    live = Live(store, watermark, repeats=repeats)
    live.catch_up()
    return live


def items(live, user="u"):
    return [step.item_id for step in live.of(user)[0]]


@pytest.mark.parametrize("seed", range(12))
def test_each_event_is_in_the_release_or_live_and_never_both(store, tmp_path, seed):
    draw = random.Random(seed)
    start = now() - timedelta(hours=3)
    batches = []
    for number in range(30):
        received = start + timedelta(seconds=draw.uniform(0, draw.choice([200, 10_000])))
        lateness = [timedelta(seconds=draw.choice([0, 5, 3_000])) for _ in range(draw.randint(1, 3))]
        events = [(f"{number}.{n}", received - late) for n, late in enumerate(lateness)]
        writer = draw.choice(["quick", "slow"])
        batches.append((received + timedelta(seconds=25 * (writer == "slow")), received, writer, events))
    batches.sort()  # In the order in which they land, which is not that of their names.
    cut = draw.randrange(len(batches))
    for _, received, writer, events in batches[:cut]:
        stored_at(store, received, writer, *events)
    if seed % 2:
        files.pack(store)
    watermark = files.watermark(store, batches[cut][0] + timedelta(seconds=draw.choice([-100, 0, 20_000])))
    known_then = [name for *_, events in batches[:cut] for name, time in events if time < watermark.as_of]
    for _, received, writer, events in batches[cut:]:
        stored_at(store, received, writer, *events)

    held = staged(store, watermark, tmp_path / "staged")

    assert sorted(held) == sorted(known_then)
    everything = [name for *_, events in batches for name, _ in events]
    assert sorted(held + items(started(store, watermark))) == sorted(everything)


def test_the_watermark_ignores_packing_and_events_from_as_of_on(store):
    as_of = now() - timedelta(hours=1)
    for minutes in (90, 30, 0.5, 0.2):
        time = as_of - timedelta(minutes=minutes)
        stored_at(store, time, "a", (f"e{minutes}", time))
    before = files.watermark(store, as_of)

    stored_at(store, as_of + timedelta(minutes=1), "b", ("after", as_of))
    files.pack(store)

    assert files.watermark(store, as_of) == before
    assert [file.packed for file in files.listing(store)] == [True]


def test_packing_spares_batches_that_servers_still_poll_for(store):
    stored_at(store, now() - timedelta(hours=1), "a", ("old", LONG_AGO))
    Writer(store).write([Event(user_id="u", item_id="new")])
    files.pack(store)
    assert [file.packed for file in files.listing(store)] == [True, False]


def test_files_packed_between_listing_and_reading_are_still_read(store, monkeypatch):
    stored_at(store, now() - timedelta(hours=1), "a", ("old", now() - timedelta(hours=1)))
    read = store.read

    def read_after_another_run_packs(key):
        files.pack(FolderStore(store.local("")))
        return read(key)

    monkeypatch.setattr(store, "read", read_after_another_run_packs)
    assert items(started(store, Watermark(as_of=LONG_AGO))) == ["old"]


def test_a_poll_reads_only_new_files(store, monkeypatch):
    writer = Writer(store)
    writer.write([Event(user_id="u", item_id="first")])
    live = started(store, Watermark(as_of=LONG_AGO))
    batch, _ = writer.write([Event(user_id="u", item_id="second")])
    keys, read = [], store.read
    monkeypatch.setattr(store, "read", lambda key: keys.append(key) or read(key))

    live.catch_up()
    live.catch_up()

    assert items(live) == ["first", "second"]
    assert [batch.name in key for key in keys] == [True]


def test_a_late_event_posted_after_the_run_stays_live(store, tmp_path):
    writer = Writer(store)
    writer.write([Event(user_id="u", item_id="early", event_id="early")])
    watermark = files.watermark(store, now())
    writer.write([Event(user_id="u", item_id="late", timestamp=LONG_AGO)])
    assert staged(store, watermark, tmp_path) == ["early"]
    assert items(started(store, watermark)) == ["late"]


def test_an_event_from_the_future_is_stored_as_of_its_receipt(store, tmp_path):
    Writer(store).write([Event(user_id="u", item_id="a", event_id="e", timestamp=now() + timedelta(days=400))])
    watermark = files.watermark(store, now())
    assert staged(store, watermark, tmp_path) == ["e"]
    assert items(started(store, watermark)) == []


def test_a_retry_counts_once_on_any_replica_and_across_a_release(store):
    event = Event(user_id="u", item_id="a", event_id="e")
    Writer(store).write([event])
    watermark = files.watermark(store, now())
    retry = Writer(store).write([event])

    assert items(started(store, Watermark(as_of=LONG_AGO))) == ["a"]
    assert items(started(store, watermark)) == []
    told_of_the_retry_first = Live(store, watermark, repeats=False)
    told_of_the_retry_first.add(*retry)
    told_of_the_retry_first.catch_up()
    assert items(told_of_the_retry_first) == []


def test_a_write_too_slow_for_readers_to_notice_is_made_again(store, monkeypatch):
    writer, write, calls = Writer(store), store.write, []

    def slow_once(key, data):
        monkeypatch.setattr("towerline.feedback.writer.SETTLING", timedelta(seconds=60 * len(calls)))
        calls.append(key)
        write(key, data)

    monkeypatch.setattr(store, "write", slow_once)
    writer.write([Event(user_id="u", item_id="a")])
    assert len(files.listing(store)) == 2
    assert items(started(store, Watermark(as_of=LONG_AGO))) == ["a"]


@pytest.mark.parametrize(("repeats", "hidden"), [(False, {"dismissed", "clicked"}), (True, {"dismissed"})])
def test_events_too_old_for_the_history_still_rule_their_items_out(store, repeats, hidden):
    first = [Event(user_id="u", item_id="dismissed", event="dismiss"), Event(user_id="u", item_id="clicked")]
    Writer(store).write(first + [Event(user_id="u", item_id=f"i{n}") for n in range(MAX_LIVE_EVENTS)])
    steps, ruled_out = started(store, Watermark(as_of=LONG_AGO), repeats).of("u")
    assert (len(steps), set(ruled_out)) == (MAX_LIVE_EVENTS, hidden)


def test_impressions_neither_push_out_clicks_nor_rule_items_out(store):
    shown = [Event(user_id="u", item_id=f"i{n}", event="impression") for n in range(MAX_LIVE_EVENTS + 1)]
    Writer(store).write([Event(user_id="u", item_id="clicked"), *shown])
    live = started(store, Watermark(as_of=LONG_AGO))
    assert (items(live), live.of("u")[1]) == (["clicked", *(event.item_id for event in shown[1:])], [])


def test_an_anonymous_event_is_stored_but_is_nobodys_history(store, tmp_path):
    Writer(store).write([Event(item_id="b")])
    assert started(store, Watermark(as_of=LONG_AGO)).users == 0
    assert len(staged(store, files.watermark(store, now()), tmp_path)) == 1


def test_no_feedback_stages_no_file(store, tmp_path):
    assert files.stage(store, files.watermark(store, now()), tmp_path / "staged") == []
