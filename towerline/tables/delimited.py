"""Reading CSV and its relatives, with every cell as text."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from towerline.errors import InputError
from towerline.tables import files, limits
from towerline.tables.config import TableConfig
from towerline.tables.source import Batch, plain

_DELIMITERS = ",;\t|"
# A row must fit in one block.
_BLOCK_BYTES = 4 * limits.TEXT_BYTES


class Delimited:
    """A text table. Its header is the first line that names the key column, which also settles the separator."""

    def __init__(self, path: Path, config: TableConfig, key: str) -> None:
        self._path, self._config = path, config
        csv.field_size_limit(_BLOCK_BYTES)
        with self._text() as text:
            lines = list(islice(iter(lambda: text.readline(_BLOCK_BYTES), ""), limits.LINES_ABOVE_HEADER + 2))
            # Decode the rest too: Arrow cannot report bad bytes in a row that it sets aside.
            while text.read(_BLOCK_BYTES):
                pass
        if lines and "\0" in lines[0]:
            raise UnicodeError("it holds NUL bytes, as UTF-16 does")
        splits = [
            (number, mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True), []))
            for number, line in enumerate(lines[: limits.LINES_ABOVE_HEADER + 1], 1)
            for mark in config.delimiter or _DELIMITERS
        ]
        headers = [split for split in splits if plain(key) in map(plain, split[2])]
        # Without the key, the widest line is the best list of columns to show in the error that follows.
        self._header_line, self._delimiter, self.columns = max(
            [split for split in headers if split[0] == headers[0][0]] or splits,
            key=lambda split: len(split[2]),
            default=(0, ",", []),
        )
        self.semicolons = self._delimiter == ";"
        self._has_rows = len(lines) > self._header_line

    def batches(self, columns: list[str], size: int) -> Iterator[Batch]:
        """The rows below the header, by blocks of bytes whatever the `size`, then the lines of another length."""
        if not self._has_rows:
            return
        places = [str(self.columns.index(name)) for name in columns]
        invalid: list[tuple[int, str]] = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            invalid.append((row.number, row.text))
            return "skip"

        reader = pyarrow.csv.open_csv(
            self._bytes(),
            pyarrow.csv.ReadOptions(
                use_threads=False,  # Threads would hide the numbers of invalid rows.
                block_size=_BLOCK_BYTES,
                skip_rows=self._header_line,
                column_names=[str(place) for place in range(len(self.columns))],
                encoding=self._config.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(map(str, range(len(self.columns))), pa.string())),
        )
        first, spans_lines = self._header_line + 1, False
        for batch in reader:
            rows = np.arange(first, first + batch.num_rows)
            gaps = np.array([number for number, _ in invalid], dtype=np.int64)
            first += batch.num_rows
            spans_lines = spans_lines or any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in batch.columns)
            yield Batch(
                pa.table(batch.select(places)), rows + np.searchsorted(gaps - np.arange(len(gaps)), rows, "right")
            )
        if spans_lines or any("\n" in text.strip() for _, text in invalid):
            self._require_closed_quotes()
        malformed = [(number, text) for number, text in invalid if text.strip(f"{self._delimiter} \t\r\n\x1a")]
        yield Batch(pa.table({}), np.arange(0), malformed)

    def _require_closed_quotes(self) -> None:
        """Arrow lets a stray quote swallow the lines below it. The strict reader of the standard library does not."""
        with self._text() as text:
            reader = csv.reader(islice(text, self._header_line, None), delimiter=self._delimiter, strict=True)
            while True:
                start = reader.line_num + 1
                try:
                    if next(reader, None) is None:
                        return
                except csv.Error:
                    if reader.line_num > start:
                        raise InputError(
                            f"{self._path}, line {start + self._header_line}: a quote opens here and takes in the "
                            f'lines below. Close it, or put the cell in quotes and write the quote twice ("").'
                        ) from None

    def _bytes(self) -> pa.NativeFile:
        return pa.input_stream(str(self._path), compression=files.compression(self._path))

    def _text(self) -> io.TextIOWrapper:
        encoding = "utf-8-sig" if self._config.encoding == "utf-8" else self._config.encoding
        return io.TextIOWrapper(self._bytes(), encoding=encoding)
