"""Computing the summary of the reconciled tables."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import duckdb

from towerline.tables.events import EVENTS
from towerline.tables.summary import HOURLY_DAYS, SKETCH_SIZE, Ids, Summary

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HOUR = "floor(epoch_us(timestamp) / 3600e6)::BIGINT"
_NEWEST_IDS = 50
_FORMS = 50
# Runs that mix letters and digits, as hashes do, are one form whatever their order. Padding with zeros is a form too.
_FORM_RULES = (
    (r"[\pL\d]*(\pL\d|\d\pL)[\pL\d]*", "\x01"),
    (r"\p{Lu}{2,}\b", "\x02"),
    (r"\pL+", "a"),
    (r"\b0\d+", "\x03"),
    (r"\d+", "9"),
    ("\x01", "x"),
    ("\x02", "A"),
    ("\x03", "09"),
)


def summarise(
    database: duckdb.DuckDBPyConnection, as_of: datetime, since: datetime | None, dropped: Counter[str]
) -> Summary:
    """Count and describe what the database holds."""
    [(events, first, last, lowest, highest, items, users, repeat_share)] = database.execute(
        f"""SELECT count(*), epoch_us(min(timestamp)), epoch_us(max(timestamp)),
            min(value) FILTER (event = 'rating'), max(value) FILTER (event = 'rating'),
            (SELECT count(*) FROM items),
            (SELECT count(user_id) FROM (SELECT user_id FROM users UNION SELECT user_id FROM events)),
            (SELECT 1 - count(DISTINCT pair) / nullif(count(*), 0) FROM (
                SELECT DISTINCT hash(user_id || chr(0) || item_id) AS pair, {_HOUR} // 24 FROM events
                WHERE user_id IS NOT NULL AND event NOT IN ('impression', 'dismiss')))
        FROM events"""
    ).fetchall()
    hourly_from = ((last or 0) // 86_400_000_000 - HOURLY_DAYS) * 24
    activity = _activity(database, "events", "event", hourly_from)
    return Summary(
        as_of=as_of,
        since=since,
        items=items,
        users=users,
        events=events,
        first_event=_EPOCH + timedelta(microseconds=first) if events else None,
        last_event=_EPOCH + timedelta(microseconds=last) if events else None,
        dropped=dict(sorted((+dropped).items())),
        events_by_kind={kind: sum(activity[kind].values()) for kind in EVENTS if kind in activity},
        repeat_share=round(repeat_share or 0, 4),
        rating_range=None if lowest is None else (lowest, highest),
        activity=activity,
        strays=_activity(database, "strays", "'all'", hourly_from).get("all", {}),
        user_ids=_ids(database, "user_id"),
        item_ids=_ids(database, "item_id"),
    )


def _activity(database: duckdb.DuckDBPyConnection, table: str, by: str, hourly_from: int) -> dict[str, dict[int, int]]:
    counts: dict[str, dict[int, int]] = {}
    for kind, hour, rows in database.execute(
        f"""SELECT kind, CASE WHEN hour < {hourly_from} THEN hour // 24 * 24 ELSE hour END, count(*)
        FROM (SELECT {by} AS kind, {_HOUR} AS hour FROM {table}) GROUP BY ALL ORDER BY ALL"""
    ).fetchall():
        counts.setdefault(kind, {})[hour] = rows
    return counts


def _ids(database: duckdb.DuckDBPyConnection, name: str) -> Ids:
    form = "id"
    for pattern, mark in _FORM_RULES:
        form = f"regexp_replace({form}, '{pattern}', '{mark}', 'g')"
    database.execute(
        f"""CREATE OR REPLACE TEMP TABLE ids AS SELECT id, newest, left({form}, 40) AS form FROM (
            SELECT {name} AS id, max(timestamp) AS newest FROM (FROM events UNION ALL FROM strays)
            WHERE {name} IS NOT NULL GROUP BY id)"""
    )

    def forms(rows: str) -> dict[str, int]:
        query = f"SELECT form, count(*) AS found FROM ({rows}) GROUP BY form ORDER BY found DESC, form LIMIT {_FORMS}"
        return dict(database.execute(query).fetchall())

    hashes = f"SELECT DISTINCT md5_number_upper(id) >> 32 FROM ids ORDER BY ALL LIMIT {SKETCH_SIZE}"
    return Ids(
        forms=forms("FROM ids"),
        newest_forms=forms(f"FROM ids ORDER BY newest DESC, id LIMIT {_NEWEST_IDS}"),
        sketch=[value for (value,) in database.execute(hashes).fetchall()],
    )
