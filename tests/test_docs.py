"""The README and the docs: their examples run, their links lead somewhere, and they name all that exists."""

import contextlib
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import api_reference
import pytest
from doc_examples import ROOT, examples, run_page

import refmem
from refmem import cli
from refmem.files import problem_reader
from refmem.files.section import REPEATED_TABLES, Section, field_names
from refmem.problem.matrix import Element

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
EXAMPLES = [example for page in PAGES for example in examples(page)]
RUNS = Path("tests/backends/codes/runs")  # the pages audit these from the top of a checkout


def each_page(pages=PAGES):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def each_example(chosen):
    return pytest.mark.parametrize("example", list(filter(chosen, EXAMPLES)), ids=lambda e: e.place)


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"^```.*?^```$", "", read(page), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = target.partition("#")
        yield (page.parent / name if name else page), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture(scope="module")
def known_keys():
    """The keys of each table, as the reader of problem files states them when it meets that table."""
    top = [REPEATED_TABLES.get(name, name) for name in field_names(refmem.Problem)]
    known = {"": [*top, "estimated"], "matrix": ["size", "floor", "element"]}
    known["element"] = [*field_names(Element), "norm", "target"]

    def record(section, name, table, keys, folder, original=Section.__init__):
        known[name] = list(keys)
        original(section, name, table, known[name], folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Section, "__init__", record)
        for name in top:
            table = [{}] if name in ("models", *REPEATED_TABLES.values()) else {}
            document = {"omega": {"values": [0, 1]}, "kernel": {"type": "laplace"}, name: table}
            with contextlib.suppress(refmem.InputError):
                problem_reader._problem(document, None)
    return known


def unknown_keys(known, table, name=""):
    for key, value in table.items():
        if key not in known[name]:
            yield f"{name}.{key}"
        elif key in known:
            for inner in value if isinstance(value, list) else [value]:
                yield from unknown_keys(known, inner, key) if isinstance(inner, dict) else ()


# The examples of architecture.md are new files of the package, which test_architecture.py tries.
@each_page([page for page in PAGES if page.name != "architecture.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    if RUNS.as_posix() in read(page):
        shutil.copytree(ROOT / RUNS, tmp_path / RUNS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    run_page(page)
    for example in examples(page):
        if example.language == "toml" and {"omega", "data"} <= set(tomllib.loads(example.text)):
            Path("whole.toml").write_text(example.text, encoding="utf-8")
            refmem.load("whole.toml")


@each_example(lambda example: example.skipped)
def test_an_example_that_cannot_run_is_at_least_well_formed(example):
    if example.language == "python":
        compile(example.text, example.place, "exec")
    elif example.text.startswith("refmem "):
        words = shlex.split(example.text, comments=True)[1:]
        cli._parser(words[0]).parse_args(words)
    for script in re.findall(r"\btools/\S+", example.text):
        assert (ROOT / script).exists()
    pytest.skip(f"{example.place} {example.skipped}")


def test_every_block_says_its_language():
    assert not [example.place for example in EXAMPLES if not example.language]


@each_example(lambda example: example.language == "toml" and not example.text.startswith("[project"))
def test_the_keys_of_a_problem_are_known(example, known_keys):
    assert not list(unknown_keys(known_keys, tomllib.loads(example.text)))


def test_a_failing_example_and_a_misspelt_key_are_noticed(tmp_path, monkeypatch, known_keys):
    monkeypatch.chdir(tmp_path)
    for block in ("python\nassert False", "sh\nrefmem solve absent", "sh\npython -c 'exit(1)'"):
        Path("page.md").write_text(f"```{block}\n```\n")
        with pytest.raises(AssertionError):
            run_page(Path("page.md"))
    fragment = tomllib.loads("[[matrix.element]]\ndata.eror = 1\n[alfa]")
    assert list(unknown_keys(known_keys, fragment)) == ["data.eror", ".alfa"]


@each_page([*PAGES, ROOT / "CHANGELOG.md", ROOT / "golden/README.md"])
def test_the_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_every_key_is_named_by_the_page_on_problem_files_or_by_one_that_it_links_to(known_keys):
    page = DOCS / "problem-file.md"
    text = " ".join(read(target) for target in {page, *(target for target, _ in links(page))})
    quoted = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", text))))
    assert not [(table, key) for table, keys in known_keys.items() for key in keys if key not in quoted]
    assert not [table for table in known_keys if table and f"{table}]" not in read(page)]


def test_every_command_is_listed(capsys):
    text = read(DOCS / "commands.md")
    for command in cli.COMMANDS:
        with pytest.raises(SystemExit):
            cli.main([command, "--help"])
        # argparse indents a command's own commands by four spaces.
        for inner in re.findall(r"^    ([a-z][\w-]*)(?:  |$)", capsys.readouterr().out, re.M) or [""]:
            assert f"`refmem {command} {inner}" in text


def test_every_name_that_a_page_takes_from_refmem_is_public():
    used = {name for page in PAGES for name in re.findall(r"(?<![\w./])refmem\.(\w+)\(", read(page))}
    assert used <= set(refmem.__all__)


def test_the_api_reference_is_current():
    """Making the page also fails if a public name has no docstring."""
    assert read(api_reference.PAGE) == api_reference.page(), "run python tools/api_reference.py"
