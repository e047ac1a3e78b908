"""The stated limits on input. Past one, a table is refused or a row is unusable."""

ROWS = {"events": 50_000_000, "items": 2_000_000, "users": 10_000_000, "chunks": 10_000_000}
ID_CHARACTERS = 512
TEXT_BYTES = 4_000_000
LIST_BYTES = 20_000
VECTOR_LENGTH = 4_096
LINES_ABOVE_HEADER = 50
