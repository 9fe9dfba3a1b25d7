"""Folders that the first release wrote. They have no certificate."""

import json
import shutil
from pathlib import Path

import pytest

import refmem
from refmem.checker.folder import report

FOLDERS = sorted((Path(__file__).parent / "format-1").iterdir())
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


@each_folder
def test_it_loads_whole(folder):
    manifest, result = json.loads((folder / "manifest.json").read_bytes()), refmem.load_result(folder)
    assert (manifest["format"], result.certificate) == (1, None)
    for key in ("kind", "status", "digits", "values", "details"):
        assert getattr(result, key) == manifest[key]
    assert list(result.notes) == manifest["notes"]
    written = {path.stem: path.read_text().split() for path in folder.glob("*.txt")}
    assert {name: list(table.text.flat) for name, table in result.arrays.items()} == written


@each_folder
def test_it_verifies_and_generate_gives_it_a_certificate(folder, tmp_path):
    (verdict,) = refmem.verify(folder)
    assert verdict and verdict.message.startswith("only reproduced: it has no certificate")
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert report([copy]) == 2
    refmem.generate(copy)
    assert report([copy]) == 0
    assert all(path.read_bytes() == (copy / path.name).read_bytes() for path in folder.glob("*.txt"))


@pytest.mark.parametrize("name", ["spectrum", "classic", "local", "basis"])
def test_it_audits(name):
    folder = FOLDERS[0].with_name(name)
    result, oracle = refmem.load_result(folder), refmem.Oracle(folder)
    judge, right = (
        (oracle.assert_basis, result.basis) if name == "basis" else (oracle.assert_spectrum, result.rho)
    )
    judge(right.float64, digits=6)
    with pytest.raises(AssertionError):
        judge(right.float64 + 1e-3, digits=6)
