"""Tables of numbers as people have them: text with any common separator, or arrays. Decimals stay exact."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from refmem import limits
from refmem.errors import InputError, check_choice
from refmem.problem.samples import Line

from .arrays import is_binary, read_arrays
from .disk import PathLike, check_count, decode_input, read_bytes
from .sheet import ChoiceError, HeaderError, Sheet, comma_remedy, is_number

_GZIP = b"\x1f\x8b"
_PLAIN = re.compile(r"[0-9eE.+\- \t]*")  # most lines, which need only be split
_MISSING = r"#(?:N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!)"  # a spreadsheet's, which are not comments
_COMMENT = re.compile(rf"(?!{_MISSING})#|(?<!\S)(?:!|//)|^\s*%")
# Not a number, but not a heading either: a missing value, Fortran's overflow, or a digit with no word.
_DAMAGED = re.compile(rf"{_MISSING}|n/?a|null|none|\*+|(?=.*\d)[\W\ded]+", re.I)
# (re,im) as C++ and Fortran print it, and (re+imj) as numpy does
_COMPLEX = re.compile(
    r"\(\s*([^\s,()]{1,99}?)(?:\s*,\s*([^\s,()]{1,99})|(?<![eE])([+-][^\s,()]{1,99})j)\s*\)"
)
_UNSIGNED = r"[0-9.]{1,99}(?:[eE][+-]?[0-9]{1,9})?"
_BARE_COMPLEX = re.compile(rf"(?<![\w.+-])([+-]?{_UNSIGNED}) ?([+-]) ?({_UNSIGNED})(?:j|im?)\b")
# 1.234(56) and 1.234(56)e-3, whose error is in units of the last digit unless it has a point of its own
_BRACKETED_ERROR = re.compile(
    r"(?<![\w.])([0-9]{1,99}(?:\.([0-9]{0,99}))?) ?\(([0-9]{1,99}(\.[0-9]{1,99})?)\)(?:[eE]([+-]?[0-9]{1,9}))?"
)
_PLUS_MINUS = re.compile(r"(?<=[0-9.]) {0,9}(?:\+/?-|±) {0,9}(?=[0-9.])")
_JOINT = "\0"  # between two cells that were written as one; no text holds it
_PREAMBLE_LINES = 100
_LARGE_TEXT, _LONG_LINE = 5_000_000, 20_000  # characters


def read_table(
    path: PathLike,
    section: str = "",
    skip: int = 0,
    decimal: str | None = None,
    prefix: str = "",
    tag: str | None = None,
    dataset: Any = None,
    component: Any = None,
) -> Sheet:
    """`skip` lines are passed over. `decimal` is "." or ",", or None if nobody has said.

    With a `tag`, only the rows that begin with it are kept, without it. `dataset` and `component` choose
    among arrays. Messages point to the keys of the problem file's `section`, which begin with `prefix`.
    """
    content = _unpacked(read_bytes(Path(path)), path)
    if is_binary(content):
        sheet = read_arrays(content, path, section, prefix, dataset, component)
        sheet = sheet.select(range(min(skip, len(sheet)), len(sheet)))
    elif dataset is not None or component is not None:
        key = "component" if dataset is None else "dataset"
        raise InputError(f"{path}: is text, and {section}.{prefix}{key} is for arrays; remove it")
    else:
        text = decode_input(content, path)
        del content  # samples may take 100 MB
        sheet = _read_text(text, path, section, skip, decimal)
    if not sheet.rows:
        raise InputError(
            f"{path}: there are no rows of numbers in it" + (f" after {skip} lines" if skip else "")
        )
    if tag is not None:
        tagged = [index for index, row in enumerate(sheet.rows) if row[0] == tag]
        if not tagged:
            check_choice(tag, _tags(sheet), f"{section}.tag")
        sheet = sheet.select(tagged).without_columns(1)
    _check_widths(sheet, prefix)
    return sheet


def _tags(sheet: Sheet) -> list[str]:
    return list(dict.fromkeys(str(row[0])[:20] for row in sheet.rows))[:9]


def is_tagged(sheet: Sheet) -> bool:
    """Whether every row begins with a word."""
    return not any(is_number(row[0]) for row in sheet.rows)


def check_one_tag(sheet: Sheet) -> None:
    if len(tags := _tags(sheet)) > 1:
        raise ChoiceError(f"{sheet.path}: has the tags {', '.join(tags)}; choose one with data.tag")


def _unpacked(content: bytes, path: PathLike) -> bytes:
    if not content.startswith(_GZIP):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot unpack it as gzip: {error}") from None
    if len(content) > limits.FILE_BYTES:
        raise InputError(f"{path}: unpacks to more than the limit of {limits.FILE_BYTES:,} bytes")
    return content


def _separator(line: str, decimal: str | None) -> str | None:
    """Semicolons or bars, else commas unless they stand inside numbers, else None for white space."""
    for separator in ";|":
        if separator in line.rstrip("; \t"):
            return separator
    if "," not in line:
        # The names in a header between tabs may have spaces in them.
        return "\t" if "\t" in line and not is_number(line.split()[-1]) else None
    words = [word.strip('"') for word in line.split()]
    is_spaced = len(words) > 1 and not any(word.startswith(",") or word.endswith(",") for word in words)
    return None if (is_spaced or decimal == ",") and any(map(is_number, words)) else ","


def _cells(line: str, decimal: str | None) -> list[str]:
    """Empty cells are kept, so that the others stay in their columns."""
    if not (line := line.strip()):
        return []
    separator = _separator(line.replace(_JOINT, ""), decimal)
    cells = line.rstrip(";").split()
    if separator is not None:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if separator or '"' in line or "'" in line:
        cells = [cell.strip().strip("\"'").strip() for cell in cells]
    return [part for cell in cells for part in cell.split(_JOINT)] if any(cells) else []


def _value_and_error(match: re.Match[str]) -> str:
    value, decimals, error, has_point, power = match.groups("")
    shift = int(power or 0)
    return f"{value}e{shift}{_JOINT}{error}e{shift if has_point else shift - len(decimals)}"


def _split_pairs(line: str) -> tuple[str, bool]:
    """Two cells for each complex number and each value with its error, and whether any was complex."""
    bracketed = bare = 0
    if "(" in line:
        line = _BRACKETED_ERROR.sub(_value_and_error, line)
        line, bracketed = _COMPLEX.subn(rf" \1{_JOINT}\2\3 ", line)
    if "j" in line or "i" in line:
        line, bare = _BARE_COMPLEX.subn(rf"\1{_JOINT}\2\3", line)
    return _PLUS_MINUS.sub(_JOINT, line), bool(bracketed or bare)


def _read_text(text: str, path: PathLike, section: str, skip: int, decimal: str | None) -> Sheet:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("−", "-").rstrip("\x1a")
    check_count(path, text.count("\n"), limits.TABLE_LINES, "lines")
    source, is_large, has_points = text.split("\n"), len(text) > _LARGE_TEXT, "." in text
    check_count(path, max(map(len, source)), limits.LINE_LENGTH, "characters in one line")
    rows: list[Sequence[str]] = []
    lines: list[int] = []
    remarks: list[str] = []
    is_complex = False
    for number, line in enumerate(source[skip:], skip + 1):
        if _PLAIN.fullmatch(line) and "+-" not in line:
            cells: Sequence[str] = Line(line) if is_large and len(line) < _LONG_LINE else line.split()
        else:
            if comment := _COMMENT.search(line):
                if not rows and len(remarks) < _PREAMBLE_LINES:
                    remarks.append(line[comment.end() :])
                line = line[: comment.start()]
            line, has_pairs = _split_pairs(line)
            cells = _cells(line, decimal)
            is_complex = has_pairs if cells else is_complex
        if cells:
            rows.append(cells)
            lines.append(number)
    rows = _without_margins(rows)
    width = _usual([len(row) for row in rows])
    start = next((index for index, row in enumerate(rows) if not _is_title(row, width)), len(rows))
    headers = [*reversed(rows[:start]), *(_cells(remark, None) for remark in remarks[-1:])]
    names = next((header for header in headers if len(header) == width), [])
    preamble = "\n".join(source[: min(lines[start] - 1, _PREAMBLE_LINES)]) if rows[start:] else ""
    sheet = Sheet(path, section, rows[start:], lines[start:], names, "line", is_complex, decimal, preamble)
    if decimal is None and sheet.rows and not has_points:
        _check_lone_commas(sheet, source)
    return sheet


def _usual(counts: list[int]) -> int:
    """The commonest, and of equally common ones the last, since titles come first."""
    return Counter(reversed(counts)).most_common(1)[0][0] if counts else 0


def _without_margins(rows: list[Sequence[str]]) -> list[Sequence[str]]:
    """Less the empty cells that a spreadsheet puts around its table. Those inside it are faults."""
    if all(isinstance(row, Line) or (row[0] and row[-1]) for row in rows):
        return rows
    spans = [[index for index, cell in enumerate(row) if cell] for row in rows]
    left, right = _usual([span[0] for span in spans]), _usual([span[-1] for span in spans])
    return [row[min(left, span[0]) : max(right, span[-1]) + 1] for row, span in zip(rows, spans, strict=True)]


def _is_title(cells: Sequence[str], width: int) -> bool:
    """Mostly words. A first row with a fault in it must not pass for a title."""
    if len(cells) == width and (is_number(cells[0]) or _DAMAGED.fullmatch(cells[0][:100])):
        return False
    filled = [cell for cell in cells if cell]
    if len(cells) == width and all(map(is_number, filled)):
        return False
    spare = len(filled) - 2 * sum(map(is_number, filled))
    return spare > 0 or (spare == 0 and len(filled) != width)


def _check_lone_commas(sheet: Sheet, source: list[str]) -> None:
    """Lines like 1,5 are one number or two."""
    lines = [source[line - 1].strip() for line in sheet.lines]
    if all(map(is_number, lines)):
        for row, line in enumerate(lines):
            if "," in line:
                other = ', else to "."' if sheet.section else ""
                raise InputError(
                    f"{sheet.place(row)}: {line[:40]!r} may be two numbers or one with a decimal comma; "
                    f"if one, {comma_remedy(sheet.section)}{other}"
                )


def _check_widths(sheet: Sheet, prefix: str) -> None:
    widths = [len(row) for row in sheet.rows]
    if len(set(widths)) < 2:
        return
    if sheet.section == "data" and not prefix and is_tagged(sheet):
        check_one_tag(sheet)
    usual = _usual(widths)
    row = next(index for index, width in enumerate(widths) if width != usual)
    fault = f"{sheet.place(row)}: has {widths[row]} columns where most lines have {usual}; complete the line"
    if row or not sheet.section:
        raise InputError(f"{fault}, or put # before it")
    last = widths.index(usual) - 1
    error = HeaderError(
        f"{fault} or, if it is a numeric header, set {sheet.section}.{prefix}skip = {sheet.lines[last]}"
    )
    error.lines, error.cells = sheet.lines[last], sheet.rows[last]
    raise error
