import dataclasses
import errno
import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest

import refmem
from refmem import InputError, Table
from refmem.cli import main
from refmem.files import catalogue, disk


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def edit_with_hash(folder, name, change):
    old = (folder / name).read_bytes()
    (folder / name).write_bytes(new := change(old))
    digests = (hashlib.sha256(content).hexdigest() for content in (old, new))
    (folder / "manifest.json").write_text((folder / "manifest.json").read_text().replace(*digests))


def next_digit(text):
    """The last digit of the first number, changed by one."""
    place = text.index(b"e") - 1
    return text[:place] + bytes([text[place] ^ 1]) + text[place + 1 :]


def test_the_folder_is_plain_text_that_others_can_read(folder, basis):
    manifest = json.loads((folder / "manifest.json").read_text())
    assert [manifest[key] for key in ("format", "kind", "status", "digits")] == [2, "basis", "proved", 20]
    assert manifest["arrays"]["basis"] == {
        "shape": [9, 3],
        "sha256": hashlib.sha256((folder / "basis.txt").read_bytes()).hexdigest(),
    }
    kernel = np.exp(-np.outer([0.5, 1, 2], np.loadtxt(folder / "omega.txt")))
    assert np.loadtxt(folder / "singular_values.txt") == pytest.approx(np.linalg.svd(kernel)[1], rel=1e-13)
    assert refmem.load_result(folder) == basis


def test_empty_arrays_infinities_details_and_notes_come_back(basis, tmp_path):
    arrays = {"none": Table([]), "flat": Table(np.empty((3, 0))), "log": Table([["-inf"], ["0e-300"]])}
    result = dataclasses.replace(basis, arrays=arrays, details={"repeated": [[1, 2]]}, notes=("χ² is large",))
    refmem.save(result, tmp_path / "new" / "deep")
    assert refmem.load_result(tmp_path / "new" / "deep") == result


def test_an_earlier_result_is_replaced_whole(folder, basis):
    refmem.save(dataclasses.replace(basis, arrays={"omega": basis.omega}), folder)
    assert sorted(contents(folder)) == ["certificate.json", "manifest.json", "omega.txt", "problem.toml"]
    assert os.listdir(folder.parent) == ["case"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: (folder / "thesis.tex").write_text("mine"),
        lambda folder: (folder / "manifest.json").unlink(),
        lambda folder: (folder / "manifest.json").write_text('{"name": "a web app"}'),
        lambda folder: edit_manifest(folder, lambda manifest: manifest.update(format=3)),
    ],
)
def test_nothing_else_is_replaced(folder, basis, spoil):
    spoil(folder)
    before = contents(folder)
    for target in (folder, folder / "omega.txt"):
        with pytest.raises(InputError, match=r"left as it is|stray"):
            refmem.save(basis, target)
    assert contents(folder) == before


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_the_old_result(folder, basis, monkeypatch, fault, at_once):
    before, calls = contents(folder), iter(range(3, -1, -1))
    new = dataclasses.replace(basis, notes=("new",))

    def fsync(descriptor):
        if next(calls, None) == 0:
            raise fault

    monkeypatch.setattr(os, "fsync", fsync)
    if not at_once:
        monkeypatch.setattr(disk, "_exchange_at_once", lambda *paths: False)
    with pytest.raises(InputError if isinstance(fault, OSError) else KeyboardInterrupt):
        refmem.save(new, folder)
    assert (contents(folder), os.listdir(folder.parent)) == (before, ["case"])
    refmem.save(new, folder)
    assert (refmem.load_result(folder), os.listdir(folder.parent)) == (new, ["case"])


def test_two_writers_leave_one_of_their_results(basis, tmp_path):
    results = [basis, dataclasses.replace(basis, arrays={"other": basis.omega})]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda result: refmem.save(result, tmp_path / "out"), results * 30))
    assert refmem.load_result(tmp_path / "out") in results
    assert os.listdir(tmp_path) == ["out"]


def test_a_result_cannot_point_outside_its_folder(folder, basis):
    shutil.move(folder / "omega.txt", folder.parent)
    (folder / "omega.txt").symlink_to("../omega.txt")
    with pytest.raises(InputError, match="is a link"):
        refmem.load_result(folder)
    edit_manifest(folder, lambda m: m["arrays"].update({"../omega": m["arrays"].pop("omega")}))
    with pytest.raises(InputError, match="does not name a file inside"):
        refmem.load_result(folder)
    refmem.save(basis, other := folder.parent / "other")
    edit_with_hash(other, "problem.toml", lambda text: text + b'[model]\nfile = "../omega.txt"\n')
    with pytest.raises(InputError, match="must not refer to other files"):
        refmem.load_result(other)


@pytest.mark.parametrize("function", [refmem.load, refmem.load_result, refmem.verify, refmem.generate])
def test_a_newer_format_is_refused_by_name(folder, function):
    edit_manifest(folder, lambda manifest: manifest.update(format=7))
    with pytest.raises(InputError, match="format 7"):
        function(folder)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: edit_with_hash(f, "basis.txt", next_digit), "basis.txt, line 1, column 1"),
        (lambda f: edit_with_hash(f, "omega.txt", lambda text: text + b"5\n"), "has 10 rows"),
        (lambda f: edit_with_hash(f, "omega.txt", lambda text: b" " + text), "not the spaces"),
        (lambda f: edit_with_hash(f, "problem.toml", lambda t: t.replace(b"0.5,", b"0.6,")), "problem gives"),
        (lambda f: (f / "omega.txt").write_text("1"), "omega.txt: has changed"),
        (lambda f: (f / "basis.txt").unlink(), "basis.txt: is missing"),
        (lambda f: (f / "manifest.json").unlink(), "manifest.json: is missing"),
        (lambda f: (f / ".hidden").touch(), ".hidden: is a stray file"),
        (
            lambda f: (edit_manifest(f, lambda m: m["arrays"].pop("omega")), (f / "omega.txt").unlink()),
            "arrays",
        ),
        (lambda f: edit_manifest(f, lambda m: m["values"].update(rest_bound="1e-3")), "values.rest_bound"),
        (lambda f: edit_manifest(f, lambda m: m["details"].update(repeated=[[1, 2]])), "details.repeated"),
        (lambda f: edit_manifest(f, lambda m: m["problem"].update(grid=8)), "problem.grid"),
        (lambda f: edit_manifest(f, lambda m: m.update(status="sampled")), "status: holds sampled"),
        (lambda f: edit_manifest(f, lambda m: m.update(digits=50)), "digits: holds 50"),
    ],
)
def test_verify_names_the_first_difference(folder, spoil, message):
    assert all(refmem.verify(folder))
    spoil(folder)
    (verdict,) = refmem.verify(folder)
    assert not verdict
    assert message in verdict.message


def test_verify_does_not_compare_versions(folder):
    edit_manifest(folder, lambda manifest: manifest["versions"].update(numpy="1.0"))
    assert refmem.verify(folder, arithmetic="mpmath")[0].message.startswith("checked, and reproduced")


def test_a_users_function_stays_estimated(problem, tmp_path):
    result = refmem.svd(problem.replace(kernel=lambda x, omega: mpmath.besselj(0, x * omega)))
    refmem.save(result, tmp_path / "case")
    (verdict,) = refmem.verify(tmp_path)
    assert verdict and "estimated" in verdict.message
    assert refmem.svd(refmem.load(tmp_path / "case")).status == "estimated"


def test_a_sampled_result_is_reproduced_but_not_called_proved(problem, tmp_path):
    sampling = refmem.Sampling("weights", count=8, chains=2, noise=1, target=30)
    refmem.save(refmem.sample(problem.replace(sampling=sampling)), tmp_path / "case")
    (verdict,) = refmem.verify(tmp_path)
    assert verdict and "not provable" in verdict.message
    edit_with_hash(tmp_path / "case", "rho.txt", next_digit)
    assert not any(refmem.verify(tmp_path))


def test_generate_mends_a_case_and_gives_the_same_bytes(folder, tmp_path):
    before = contents(folder)
    with ThreadPoolExecutor(2) as executor:
        assert refmem.generate([folder], tmp_path / "copy", executor=executor) == [tmp_path / "copy/case"]
    edit_with_hash(folder, "basis.txt", next_digit)
    (folder / "omega.txt").unlink()
    refmem.generate(folder)
    assert contents(folder) == contents(tmp_path / "copy/case") == before


def test_generate_writes_over_no_case_that_is_not_named(folder, monkeypatch, capsys):
    monkeypatch.setattr("refmem.files.locations.location", lambda: folder.parent)
    edit_with_hash(folder, "basis.txt", next_digit)
    before = contents(folder)
    with pytest.raises(InputError, match="-o DIR"):
        refmem.generate()
    assert main(["golden", "generate"]) == 2
    assert "-o DIR" in capsys.readouterr().err
    assert contents(folder) == before
    assert main(["golden", "generate", "case"]) == 0
    assert all(refmem.verify(folder))


def with_crlf(folder):
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("travel", [with_crlf, lambda folder: (folder / ".DS_Store").write_bytes(b"\0\1")])
def test_a_folder_that_has_been_on_windows_or_a_mac_still_serves(folder, basis, travel):
    before = contents(folder)
    travel(folder)
    assert refmem.load_result(folder) == basis
    assert refmem.verify(folder)[0].message.startswith("checked, and reproduced")
    assert main(["check", str(folder)]) == 0
    assert main(["audit", "svd", str(folder), "--backend", "gejsv", "--digits", "10"]) == 0
    refmem.save(basis, folder)
    assert contents(folder).items() >= before.items()


def test_verify_fails_a_right_result_whose_certificate_proves_nothing(folder):
    edit_with_hash(folder, "certificate.json", lambda text: text.replace(b"e-1", b"e-2", 1))
    (verdict,) = refmem.verify(folder)
    assert not verdict and verdict.message.startswith("the checker rejects it")


def test_cases_are_found_by_name(folder, problem, monkeypatch):
    monkeypatch.setattr("refmem.files.locations.location", lambda: folder.parent)
    (case,) = catalogue.cases(folder.parent)
    assert (case.name, case.kernel, case.data, case.grid) == ("case", "laplace", 3, 9)
    assert case.description == "three points"
    assert refmem.load("case").data == case.problem().data == problem.data
    with pytest.raises(InputError, match="did you mean 'case'"):
        refmem.load("cas")
