"""The stated limits on input. Past one, a table is refused or a row is unusable."""

from towerline.errors import InputError

ROWS = {"events": 50_000_000, "items": 2_000_000, "users": 10_000_000, "chunks": 10_000_000}
ID_CHARACTERS = 512
TEXT_BYTES = 4_000_000
LIST_BYTES = 20_000
VECTOR_LENGTH = 4_096
LINES_ABOVE_HEADER = 50


def require_rows_within(table: str, rows: int, location: object) -> None:
    if rows > ROWS[table]:
        fix = "Set data.lookback to read less of the log" if table == "events" else f"Narrow it with data.{table}.keep"
        raise InputError(f"{location}: the limit is {ROWS[table]:,} rows of {table}. {fix}.")
