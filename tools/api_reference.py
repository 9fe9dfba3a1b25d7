"""Write docs/api.md from the signatures and docstrings of the names in refmem/__init__.pyi.

python tools/api_reference.py
"""

import ast
import dataclasses
import inspect
import re
import textwrap
import typing
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import refmem
from refmem.results.result import Field

PAGE = Path(__file__).parents[1] / "docs/api.md"
INTRODUCTION = """\
# API reference

Every name on this page is imported from `refmem`. [Python](python.md) shows how they work together. The page is
written from the docstrings by `python tools/api_reference.py`; your editor or type checker also shows the types of
the arguments.

Three arguments recur. `arithmetic` is what the solvers run on, `"flint"` or `"mpmath"`; the digits are the same.
`executor` is a `concurrent.futures.Executor` over which to spread the work. `certify=True` makes the certificate
along with the result, which is quicker if you will save it."""
# A name belongs to the section of the package's folder that defines it.
SECTIONS = {
    "Stating a problem": ["problem"],
    "Solving": ["methods"],
    "Results": ["results"],
    "Files and golden cases": ["files"],
    "Audits, tests and pictures": ["report", "audit", "backends"],
    "Mock data": ["mock"],
    "Sampling": ["sampling"],
    "Errors": ["errors"],
}
# These open their sections, and the rest follow by name.
LEADING = ["Problem", "solve", "svd", "scan", "Result", "Table", "load", "audit_run", "audit_spectrum"]
# Besides the fields of results, the members that are meant for users.
MEMBERS = {
    "Problem": "replace",
    "Table": "text mpf float64",
    "MatrixResult": "matrix least_eigenvalue runs",
    "Inputs": "for_hidden",
    "Findings": "verdict as_json figure html",
    "Oracle": "inputs floor assert_spectrum assert_basis assert_no_worse run",
}
RETURNED = (refmem.Result, refmem.Table, refmem.Findings, refmem.Case, Exception)  # users do not make these


def folders():
    """For each public name, the folder from which the stub imports it."""
    stub = ast.parse(Path(refmem.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    return {node.names[0].name: node.module.split(".")[0] for node in imports}


def described(name, item):
    """Its own docstring: not an inherited one, nor the signature that a dataclass supplies."""
    if not item.__doc__ or item.__doc__.startswith(f"{name}("):
        raise ValueError(f"{name} has no docstring")
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", inspect.cleandoc(item.__doc__))


def spelled(default):
    if dataclasses.is_dataclass(default):
        return f"{type(default).__name__}()"
    if isinstance(default, Fraction):
        return f'"{float(default)}"'
    return repr(default).replace("'", '"').replace("<factory>", "...")


def signature(name, item):
    """Without the types of the arguments, which are long unions; with the result's, if that is a public class."""
    found, words = inspect.signature(item), []
    for key, parameter in found.parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = "" if parameter.default is parameter.empty else f"={spelled(parameter.default)}"
        words += [f"{stars}{key}{default}"] * (key != "self")
    returned = found.return_annotation
    if returned is typing.Self:
        returned = getattr(item, "__self__", None)
    result = getattr(returned, "__name__", None)
    return f"{name}({', '.join(words)})" + f" -> {result}" * (result in refmem.__all__)


def member_rows(name, item):
    members = {key: member for key, member in vars(item).items() if isinstance(member, Field)}
    members |= {key: vars(item)[key] for key in MEMBERS.get(name, "").split()}
    for key, member in members.items():
        label = key if isinstance(member, Field | property | cached_property) else signature(key, member)
        meaning = " ".join(described(key, member).split()).replace("|", r"\|")
        yield f"| `{label}` | {meaning} |"


def entry(name):
    item = getattr(refmem, name)
    parts = [f"### `{name}`"]
    if not (inspect.isclass(item) and issubclass(item, RETURNED)):
        parts.append(f"```text\n{textwrap.fill(signature(name, item), 110, subsequent_indent='    ')}\n```")
    parts.append(described(name, item))
    if inspect.isclass(item) and (rows := list(member_rows(name, item))):
        parts.append("\n".join(["| member | meaning |", "|---|---|", *rows]))
    return "\n\n".join(parts)


def page():
    sections = {title: [] for title in SECTIONS}
    title_of = {folder: title for title, names in SECTIONS.items() for folder in names}
    folder_of = folders()
    for name in dict.fromkeys([*LEADING, *sorted(folder_of, key=lambda name: (name.lower(), name))]):
        sections[title_of[folder_of[name]]].append(name)
    parts = [INTRODUCTION]
    for title, names in sections.items():
        parts += [f"## {title}", *map(entry, names)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
