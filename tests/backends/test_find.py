import sys

import pytest

from refmem import InputError, backends
from refmem.backends import svd


@pytest.mark.parametrize("kind", backends.BUILT_IN)
def test_every_built_in_name_is_a_function(kind):
    assert all(callable(backends.find(kind, name)) for name in backends.BUILT_IN[kind])


def test_a_module_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "code_of_mine.py").write_text("def run(inputs):\n    return 7\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    assert backends.find("spectrum", "code_of_mine:run")(None) == 7


def test_an_entry_point(tmp_path, monkeypatch):
    package = tmp_path / "theirs-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[refmem.svd_backends]\ntheirs = refmem.backends.svd:gram\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert backends.find("svd", "theirs") is svd.gram


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gesd", "did you mean"),
        ("no_such_module:f", "cannot be imported"),
        ("math:nothing", "cannot be imported"),
        ("math:pi", "not a function"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(InputError, match=message):
        backends.find("svd", name)
