"""What every audit and sweep offers: a verdict, tables and a picture, as text, JSON or a page."""

import base64
import html
import io
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from refmem.problem.numbers import approximate
from refmem.problem.problem import Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 96
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1, p { overflow-wrap: anywhere }
.verdict { background: #f3f6fa; border-left: 4px solid #2b5d9b; padding: .1rem 1rem }
.table { overflow-x: auto }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .8rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
"""


@dataclass(frozen=True)
class Section:
    """A table of text under a caption."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        table = ["  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths)]) for line in lines]
        return "\n".join([_wrapped(self.caption), "", *(f"  {line}".rstrip() for line in table)])

    def html(self) -> str:
        rows = [_tags("th", self.header), *(_tags("td", row) for row in self.rows)]
        table = "\n".join(f"<tr>{row}</tr>" for row in rows)
        return f'{_tags("p", [self.caption])}\n<div class="table"><table>\n{table}\n</table></div>'


class Findings(ABC):
    """What every audit and sweep returns. Printing it gives the tables and the verdict."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def verdict(self) -> list[str]:
        """The verdict, as a list of paragraphs."""

    @abstractmethod
    def sections(self) -> list[Section]: ...

    @abstractmethod
    def _record(self) -> dict[str, Any]: ...

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints, as lists, dictionaries and numbers. A number that is not finite is None."""
        return {**_plain(self._record()), "verdict": self.verdict()}

    def __str__(self) -> str:
        verdict = [textwrap.indent(_wrapped(text), "  ") for text in self.verdict()]
        return "\n\n".join(
            [self.title, *(section.text() for section in self.sections()), "Verdict", *verdict]
        )

    def figure(self) -> "Figure":
        """The picture, as a matplotlib Figure."""
        from .drawing import own_style
        from .figures import draw

        with own_style():
            return draw(self)

    def html(self) -> str:
        """One page that needs no other file and runs no script."""
        picture = io.BytesIO()
        self.figure().savefig(picture, format="png")
        return "\n".join(
            [
                '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                _tags("title", [self.title]),
                f"<style>{_STYLE}</style>",
                _tags("h1", [self.title]),
                f'<h2>Verdict</h2>\n<div class="verdict">{_tags("p", self.verdict())}</div>',
                '<h2>Plots</h2>\n<img alt="The numbers of the tables below, drawn" '
                f'src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">',
                "<h2>Tables</h2>",
                *(section.html() for section in self.sections()),
                "</html>\n",
            ]
        )


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)


def _tags(name: str, texts: Iterable[str]) -> str:
    return "".join(f"<{name}>{html.escape(text)}</{name}>" for text in texts)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell(value: float | None, form: str = ".1e") -> str:
    return "-" if value is None or math.isnan(value) else format(value, form)


def listed(words: Iterable[object], joint: str = "and") -> str:
    """a, b and c."""
    *others, last = map(str, words)
    return f"{', '.join(others)} {joint} {last}" if others else last


def spell_digits(count: int) -> str:
    return f"{count} correct digit{'s' * (int(count) != 1)}"


def describe(problem: Problem) -> str:
    low, high = (approximate(problem.omega.values[end]) for end in (0, -1))
    kernel = f"{problem.kernel.type} kernel, {problem.rows} data" if problem.kernel else "no data"
    return f"{kernel}, {len(problem.omega)} frequencies from {low:g} to {high:g}"
