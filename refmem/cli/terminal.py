"""Output for people: lines, tables, and progress where there is a terminal."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from refmem import progress

_CLEAR_LINE = "\r\x1b[K"


def _printable(text: str) -> str:
    """Text from a file must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def _draw(message: str) -> None:
    if sys.stderr.isatty():
        sys.stderr.write(_CLEAR_LINE + _printable(message)[: shutil.get_terminal_size().columns - 1])
        sys.stderr.flush()


@contextmanager
def progress_line() -> Iterator[None]:
    """Show progress on one line of standard error, and wipe it at the end."""
    try:
        with progress.listen(_draw):
            yield
    finally:
        _draw("")


def show(text: str = "") -> None:
    _draw("")
    print(_printable(text), flush=True)


def complain(message: str) -> None:
    _draw("")
    print(f"refmem: {_printable(message)}", file=sys.stderr)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        show("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
