"""The checker accepts each kind of result, and rejects it with one digit or one hypothesis changed."""

import json
import re
import tomllib
from decimal import Context, Decimal

import numpy as np
import pytest
from flint import arb, ctx
from folders import NAMES, RECIPES, changed, files_of, objection, write

import refmem
from refmem.checker.answers import KINDS
from refmem.checker.balls import Undecided
from refmem.checker.problem import Problem
from refmem.methods.spaces import SPACES
from refmem.results import RESULTS

EXACTLY = Context(prec=10_000)
NUMBER = re.compile(r"(?<![\w.])[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")
# Parts of a certificate for which many values will do. A target is taken from the problem alone.
FREE = ("ray", "points", "stiffness", "floor", "nodes", "eigenvalues", "order", "edges", "target")
OTHER_NAMES = {
    "type": ["laplace", "fermionic-matsubara-im", "bosonic-matsubara", "shannon", "gk", "br"],
    "rule": ["historic", "classic"],
    "space": ["full", "svd"],
    "weights": ["trapezoid", "rectangle"],
    "measure": ["trapezoid", "sum"],
}


def moved(text, units):
    """By so many units of its last digit."""
    if "e" not in text:
        return "-1e0" if text == "-inf" else str(int(text) + units)
    if text == "0e-300":
        return "1e-299"
    value = Decimal(text)
    return f"{EXACTLY.add(value, Decimal(units).scaleb(value.as_tuple().exponent)):e}".replace("e+", "e")


def leaves(tree, path=()):
    """The path of each number of a certificate that is first in its list."""
    if isinstance(tree, dict):
        return [leaf for key in tree for leaf in leaves(tree[key], (*path, key))]
    if isinstance(tree, list):
        rows = range(len(tree))[: 1 if tree and isinstance(tree[0], str) else 3]
        return [leaf for row in rows for leaf in leaves(tree[row], (*path, row))]
    return [path] if NUMBER.fullmatch(str(tree).lstrip("-")) else []


def edited(tree, path, change):
    if not path:
        return change(tree)
    copy = tree.copy()
    copy[path[0]] = edited(tree[path[0]], path[1:], change)
    return copy


def test_the_samples_have_every_kind_of_result_and_space():
    manifests = [json.loads(files_of(name)["manifest.json"]) for name in NAMES]
    assert {manifest["kind"] for manifest in manifests} == set(KINDS) == set(RESULTS) - {"sample"}
    assert {manifest["problem"]["space"] for manifest in manifests} == set(SPACES)
    assert {manifest["status"] for manifest in manifests} == {"proved", "local", "bounded"}
    assert all(b"-inf" in files_of(name)["log_ratio.txt"] for name in ("compact", "compact, bryan"))


@pytest.fixture(autouse=True)
def give_up_sooner(monkeypatch):
    monkeypatch.setattr("refmem.checker.folder._DOUBLINGS", 1)


@pytest.mark.parametrize("name", NAMES)
def test_it_is_accepted(name):
    assert not objection(files_of(name))


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_last_digit_is_rejected(name, monkeypatch):
    files = files_of(name)
    manifest = json.loads(files["manifest.json"])
    # The balls do not depend on the digits that are claimed, so they are made once.
    enclose, answers = KINDS[manifest["kind"]], {}
    monkeypatch.setitem(
        KINDS,
        manifest["kind"],
        lambda *given: answers.get(ctx.prec) or answers.setdefault(ctx.prec, enclose(*given)),
    )
    for array in manifest["arrays"]:
        rows = [line.split() for line in files[f"{array}.txt"].decode().splitlines()]
        for end, units in ((0, 1), (-1, -1)) if rows else ():
            wrong = edited(rows, (end, end), lambda text, units=units: moved(text, units))
            text = "".join(" ".join(row) + "\n" for row in wrong)
            assert f"{array}.txt" in objection(changed(files, f"{array}.txt", text.encode()))
    for value in manifest["values"]:
        wrong = edited(manifest, ("values", value), lambda text: moved(text, 1))
        assert f"the value {value} " in objection(changed(files, "manifest.json", wrong))


def other_problems(text):
    """With one line changed: its first number, or the name that it gives."""
    lines = text.splitlines()
    for row, line in enumerate(lines):
        key, _, value = line.partition(" = ")
        others = [f'{key} = "{name}"' for name in OTHER_NAMES.get(key, ()) if value.startswith('"')]
        if key != "description" and (match := NUMBER.search(line)):
            step = 1 if key in ("digits", "count", "size", "n", "formula") else Decimal("0.001")
            others.append(f"{line[: match.start()]}{Decimal(match[0]) + step}{line[match.end() :]}")
        for other in sorted({*others} - {line}) if value or lines[row - 1].endswith("[") else ():
            yield other, "\n".join([*lines[:row], other, *lines[row + 1 :], ""])


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_problem_is_rejected_unless_it_has_the_same_answer(name, tmp_path):
    files, rejected = files_of(name), 0
    for line, text in other_problems(files["problem.toml"].decode()):
        other = changed(files, "problem.toml", text.encode())
        if objection(other):
            rejected += 1
        else:
            (verdict,) = refmem.verify(write(other, tmp_path))
            # A part that the result does not use may have become invalid, and the manifest's summary out of date.
            is_unused = re.search(
                r"problem\.toml: (kernel\.type|search\.size)|manifest\.json, problem\.", verdict.message
            )
            assert verdict or is_unused, (line, verdict.message)
    assert rejected >= 3


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_certificate_is_rejected(name):
    files = files_of(name)
    certificate = json.loads(files["certificate.json"])
    for path in leaves(certificate):
        # The eigenvector that the cut drops only has to show that.
        if not set(path) & set(FREE) and path[:2] != ("eigenvectors", 2):
            wrong = edited(
                certificate, path, lambda x: type(x)(Decimal(x) * Decimal("1.01") + Decimal("0.01"))
            )
            assert objection(changed(files, "certificate.json", wrong)), path
            if isinstance(path[-1], int):
                short = edited(certificate, path[:-1], lambda numbers: numbers[:-1])
                assert objection(changed(files, "certificate.json", short)), path
    for key in certificate.keys() & {"vectors", "eigenvectors"}:
        groups = certificate[key]
        for wrong in (
            groups[:-1],
            groups[1:],
            groups[::-1],
            [groups[0], *groups[:-1]],
            [2 * groups[0], *groups[2:]],
        ):
            if wrong != groups and not (name == "svd space, cut" and wrong == groups[:-1]):
                assert objection(changed(files, "certificate.json", certificate | {key: wrong}))


def enclosed(files, certificate):
    """Every ball that the checker makes of the certificate."""
    document = tomllib.loads(files["problem.toml"].decode(), parse_float=str)
    answer = KINDS[json.loads(files["manifest.json"])["kind"]](Problem(document), certificate)
    arrays = (np.array(array, dtype=object).flat for array in answer.arrays.values())
    return [
        arb(entry) for entry in (*answer.values.values(), *(entry for array in arrays for entry in array))
    ]


def noisy(tree, size, random):
    """The ends of an interval of α move apart."""
    if isinstance(tree, dict):
        others = {key: tree[key] if key in FREE else noisy(tree[key], size, random) for key in tree}
        if "alphas" in tree:
            ends = zip(tree["alphas"], (-1000, 2000), strict=True)
            others["alphas"] = [str(EXACTLY.fma(Decimal(a), Decimal(k * size), Decimal(a))) for a, k in ends]
        return others
    if isinstance(tree, list):
        return [noisy(part, size, random) for part in tree]
    if isinstance(tree, str) and re.fullmatch(r"-?[0-9.]+e-?[0-9]+", tree):
        return str(EXACTLY.add(Decimal(tree), Decimal(size * random.normal())))
    return tree


@pytest.mark.parametrize("name", [name for name in RECIPES if not name.startswith(("kernel", "preblur a"))])
def test_a_poor_certificate_gives_wide_balls_that_hold_the_truth(name):
    files, random, widths = files_of(name), np.random.default_rng(0), {}
    certificate = json.loads(files["certificate.json"])
    with ctx.workprec(1400):
        truth = enclosed(files, certificate)
        for size in (1e-6,) if name.startswith("continuous") else (1e-24, 1e-9, 1e-6, 1e-4, 1e-2, 1):
            for keys in (certificate, *([key] for key in certificate if len(certificate) > 1)):
                part = noisy({key: certificate[key] for key in keys}, size, random)
                try:
                    balls = enclosed(files, certificate | part)
                except Undecided:
                    continue
                assert all(ball.overlaps(true) for ball, true in zip(balls, truth, strict=True)), (size, keys)
                widths[size] = max(widths.get(size, 0), *(ball.rad() for ball in balls))
    # It takes more digits to bracket a root, or to show that a mode adds nothing. A rule has an error of its own.
    assert (
        re.search("alphas|nodes|edges", str(certificate))
        or name == "mode passed over"
        or widths[1e-24] < 1e-10
    )
