"""Run the examples of a page of the docs in the current folder, in order, as its reader would.

- A block that begins with a comment naming a file, such as `# mine.py`, is saved as that file.
- Other Python blocks are run, and share their variables.
- Each line of a shell block is a command that must succeed. Saved tests that no command names go to pytest.
- A command that installs packages, runs make or tools/, or needs an absent program or file is skipped.

tests/test_docs.py runs every page, and tools/tutorial_figures.py keeps the pictures of one.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import refmem
from refmem import cli

ROOT = Path(__file__).resolve().parents[1]
# The files and programs that a page takes its reader to have.
# An example that names one is skipped, with the rest of its block.
READERS_OWN = {
    "continuum.md": ["--backend sparse-ir"],
    "data-files.md": ["gtau.dat"],
    "golden-files.md": ["my-results", "a.toml"],
    "matrices.md": ["g.npy"],
    "other-codes.md": ["tau_maxent"],
    "speed.md": ["dask scheduler"],  # even where Dask is installed, a test must not leave a server running
}
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
_FILE_NAME = re.compile(r"(?:#|!|//) ([\w/-]+\.\w+)\n")
_SETS_UP = re.compile(r"\bpip install\b|^make\b|\btools/")
_WHOLE_CATALOGUE = re.compile(r"refmem (golden verify|golden generate|export)( -o \S+)?")
_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@dataclass(frozen=True)
class Example:
    """A block, or one command of a shell block. `skipped` says why it is not run, if it is not."""

    place: str
    language: str
    text: str
    skipped: str = ""

    @property
    def file(self):
        named = _FILE_NAME.match(self.text)
        return named and named[1]


def _lacks(page, language, text):
    lacking = [name for name in READERS_OWN.get(page.name, []) if name in text]
    if language == "sh" and (program := re.match(r"[\w+-]+(?= )", text)):
        lacking += [program[0]] * (not shutil.which(program[0], path=_PATH))
    return f"needs `{lacking[0]}`, which is absent" if lacking else ""


def examples(page):
    source = page.read_text(encoding="utf-8")
    for fence in _FENCE.finditer(source):
        language, block = fence.groups()
        first, lacks = source.count("\n", 0, fence.start()) + 2, ""
        for line, text in enumerate(block.splitlines() if language == "sh" else [block], first):
            if language == "sh" and _SETS_UP.search(text):
                skipped = "installs packages, or runs make or tools/"
            else:
                skipped = lacks = lacks or _lacks(page, language, text)
            yield Example(f"{page.name}:{line}", language, text, skipped)


def _run_command(text):
    words = shlex.split(text, comments=True)
    if _WHOLE_CATALOGUE.fullmatch(" ".join(words)):  # all cases take minutes, and have tests of their own
        words.append("one-point")
    if words[:1] == ["refmem"] and not {"|", ">", "&&"} & set(words):
        status = cli.main(words[1:])  # a new process would spend most of its time on imports
    else:
        environment = os.environ | {"PATH": _PATH, "PYTHONPATH": str(Path(refmem.__file__).parents[1])}
        status = subprocess.run(text, shell=True, env=environment, check=False).returncode
    assert status == 0, f"exit status {status} of: {text}"


def run_page(page):
    variables, unused_tests = {"__name__": "example"}, []
    for example in examples(page):
        if example.skipped:
            continue
        try:
            if example.file:
                Path(example.file).parent.mkdir(parents=True, exist_ok=True)
                Path(example.file).write_text(example.text, encoding="utf-8")
                unused_tests += [example.file] * example.file.startswith("test_")
            elif example.language == "python":
                exec(compile(example.text, example.place, "exec"), variables)
            elif example.language == "sh":
                _run_command(example.text)
                unused_tests = [name for name in unused_tests if name not in example.text]
        except (Exception, SystemExit) as error:
            error.add_note(f"in the example at {example.place}")
            raise
    if unused_tests:
        _run_command(f"pytest -q {' '.join(unused_tests)}")
