"""One line of progress for each step of a local run."""

import logging
import os
import time
from typing import TextIO

_NAME_WIDTH = 16


class StepLine(logging.Handler):
    """Shows the latest `towerline.progress` record on the step's line, and warnings on lines of their own.

    A terminal sees the line change. A file or a pipe gets it once, when the step ends.
    """

    def __init__(self, stream: TextIO, step: str) -> None:
        super().__init__(logging.INFO)
        self._stream, self._step = stream, step.replace("_", " ").replace("-", " ")
        self._start, self._detail = time.monotonic(), ""
        self._warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text = printable(record.getMessage())
        if record.levelno >= logging.WARNING:
            self._warnings.append(text)
        else:
            self._detail = text
            self.show()

    def show(self) -> None:
        if self._stream.isatty():
            columns = os.get_terminal_size(self._stream.fileno()).columns or 80
            self._write(self._line("...")[: columns - 1])

    def end(self, status: str | None = None) -> None:
        """Finish the line with the status, or else the time taken."""
        line = self._line(status or f"{time.monotonic() - self._start:.1f} s")
        self._write("".join(f"{text}\n" for text in (line, *(f"    {warning}" for warning in self._warnings))))

    def _line(self, status: str) -> str:
        return f"  {self._step:<{_NAME_WIDTH}}{status:>8}  {self._detail}".rstrip()

    def _write(self, text: str) -> None:
        self._stream.write(f"\r\033[K{text}" if self._stream.isatty() else text)
        self._stream.flush()


def printable(text: str) -> str:
    """Control characters in a user's text would be commands to the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
