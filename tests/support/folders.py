"""Small result folders of every kind, as dictionaries of bytes, and ways to change them."""

import hashlib
import json
import tomllib
from functools import cache, partial

from cases.continuum import ir_basis

import refmem
from refmem import Alpha, Data, Entropy, Grid, Kernel, Model, Preblur, Problem, Range, Search
from refmem.checker.balls import Rejected
from refmem.checker.folder import check
from refmem.files.catalogue import cases
from refmem.files.problem_writer import problem_text
from refmem.files.results import render
from refmem.methods.rules import RULES
from refmem.problem.entropies import ENTROPIES
from refmem.problem.kernels import KERNELS
from refmem.results.result import CERTIFIED

VALUES = ["0.61", "0.24", "0.39"]
SMALL = Problem(
    Kernel("fermionic", beta=4),
    Range(-2, 2, 7),
    Data(Range(0, 4, 3), VALUES, "0.01"),
    model="exp(-omega^2/8)/3",
    alpha=2,
    digits=8,
)
MESH = Range(1, 10**6, 7, "log")
COVARIANCE = [["4e-4", "1e-4", 0], ["1e-4", "3e-4", "1e-4"], [0, "1e-4", "2e-4"]]
COMPACT = {"entropy": Entropy("renyi", 3), "data": Data(Range(0, 4, 3), ["0.83", "0.24", "0.17"], "0.01")}
# KKᵀ has the eigenvalues 4, 1, 1, and each function has an entry that is zero.
TIED = [[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 0]]


def of_matrix(rows, **fields):
    return Problem(rows, range(len(rows[0])), Data(range(len(rows))), **{"digits": 8} | fields)


def _of_kernel(name):
    kind = KERNELS[name]
    given = {"formula": "exp(-x*omega^2)/(1 + pi*omega)", "matrix": [[3, 1, 2, 5], [1, "0.5", -4, 2]]}
    fields = {kind.given_as: given[kind.given_as]} if kind.given_as else {}
    beta = 3 if kind.needs_beta or kind.axis == "matsubara" else None
    points = Data(n=[0, 1]) if kind.axis == "matsubara" else Data([0, 1])
    return Problem(
        Kernel(name, beta=beta, scale="1.5", **fields), Range("0.5", 2, 4), points, digits=8, floor="1e-5"
    )


def _recipes():
    """One for each entry of a registry, and one for each other path through the checker."""
    spectra = {
        f"rule {name}": {"alpha": Alpha(rule=name, grid=MESH if rule.least_points > 1 else None)}
        for name, rule in RULES.items()
    }
    spectra |= {
        f"entropy {name}": {"entropy": Entropy(name, "0.75" if kind.order is None else None)}
        for name, kind in ENTROPIES.items()
    }
    spectra |= {
        "rule chi2kink": {"alpha": Alpha(rule="chi2kink", grid=MESH, offset="0.5")},
        "continuous": {"omega": Grid(Range("-0.3", "0.3", 3), continuous=True), "alpha": 200},
        "compact": COMPACT | {"constraints": [("1", 1)]},
        "compact, bryan": COMPACT | {"alpha": Alpha(rule="bryan", grid=[1, 2], prior="1/alpha", measure="sum")},
        "signed, bryan": {"entropy": "plus-minus", "alpha": Alpha(rule="bryan", grid=[1, 2])},
        "signed br, bryan": {"entropy": "br-plus-minus", "alpha": Alpha(rule="bryan", grid=[1, 2])},
        "matsubara": {
            "kernel": Kernel("fermionic-matsubara", beta=4),
            "data": Data(n=[0, 1], re=["-0.2", "-0.05"], im=["-0.7", "-0.38"], re_error="0.01", im_error="0.02"),
            "omega": Grid([-1, 0, "0.5", 2], [1, "0.5", 1, 2]),
            "model": Model(values=[1, 2, 3, 1], norm=1),
        },
        "target": {"alpha": Alpha(rule="historic", target=5), "omega": Grid(Range(-2, 2, 7), "rectangle")},
        "constraints": {"constraints": [("1", 1), ("omega", "0.3")]},
        "no data": {"data": None, "alpha": None, "constraints": [("omega", "0.3")]},
        "covariance": {"data": Data(Range(0, 4, 3), VALUES, covariance=COVARIANCE)},
        "cut": {"data": Data(Range(0, 4, 3), VALUES, covariance=COVARIANCE, eigenvalue_cut="0.4")},
        "fourier": {"search": Search("fourier", 3, period=5)},
        "fourier, constrained": {"search": Search("fourier", 4), "constraints": [("1", 1), ("omega", "0.3")]},
        "bounded": {"search": Search("fourier", 3, coefficients=["0.1", "0.5", "-0.25"])},
        "svd space": {"search": Search("svd")},
        "svd space, bounded": {"search": Search("svd", 3, coefficients=["0.1", "0.5", "-0.25"])},
        "svd space, constrained": {"search": Search("svd"), "constraints": [("omega^2", "0.8")]},
        "svd space, cut": {"search": Search("svd", 2)},
        "svd space, extended": {"search": Search("svd", 5)},
    }  # fmt: skip
    few = {"data": Data([0, 4], VALUES[::2], "0.01")}
    spectra |= {
        f"preblur {form}": few | {"preblur": Preblur("0.3", form), "omega": omega}
        for form, omega in (("triqs", [-1, 0, 2]), ("ana_cont", [-1, 0, 1, 3]), ("acflow", [0, 1, 2, 4]))
    }
    bases = {f"kernel {name}": _of_kernel(name) for name in KERNELS} | {
        "tall": SMALL.replace(omega=Range(-1, 2, 3), data=Data(Range(0, 4, 5))),
        "floor": SMALL.replace(data=Data(Range(0, 4, 5)), floor="0.1"),
        "extended": SMALL.replace(omega=Range(-1, 2, 7), data=Data([1, 2, 3]), search=Search("svd", 5)),
        "mode passed over": SMALL.replace(
            search=Search("svd", 5)
        ),  # K(0, ω) + K(β, ω) is the first cosine mode
        "not extended": SMALL.replace(search=Search("fourier", 5)),
        "not extended either": SMALL.replace(search=Search("svd")),
        "zero entry": of_matrix([[13, 8, 5, 3], [9, -6, 15, 4]]),  # the first function is (3, 0, 3, 1)/√19
        "continuous basis": ir_basis(3, SMALL.digits, "1e-2", points=3),
        "tied": of_matrix(TIED),
        "tied, tall": of_matrix([*zip(*TIED, strict=True)]),
    }
    return (
        {name: partial(refmem.solve, SMALL.replace(**fields)) for name, fields in spectra.items()}
        | {name: partial(refmem.svd, problem) for name, problem in bases.items()}
        | {
            "bounds": partial(refmem.bounds, SMALL.replace(observables=["omega^2"])),
            "scan": partial(refmem.scan, SMALL, [1, 30]),
            "models": partial(refmem.compare_models, SMALL.replace(alpha="historic"), ["0.25", "exp(omega)/4"]),
        }
    )  # fmt: skip


def _features(text):
    """The tables and keys of a problem, and the names that it chooses."""
    document = tomllib.loads(text)
    document.pop("sampling", None)
    entries = [
        (name, *entry)
        for name in document
        if isinstance(document[name], dict)
        for entry in document[name].items()
    ]
    return {*document} | {
        entry if entry[1] in ("type", "rule", "space", "form") else entry[:2] for entry in entries
    }


def _novel_cases():
    """The smallest golden case for each kind of result, key or name that the recipes lack."""
    seen = {"basis", "spectrum", "scan", "models", "description", "difficulty"}
    seen, novel = seen.union(*(_features(problem_text(recipe.args[0])) for recipe in RECIPES.values())), {}
    for case in sorted(cases(), key=lambda case: (case.data * case.grid * case.digits, case.name)):
        features = {case.kind} | _features((case.folder / "problem.toml").read_text(encoding="utf-8"))
        if case.status in CERTIFIED and features - seen:
            seen, novel[f"golden {case.name}"] = seen | features, case.folder
    return novel


RECIPES = _recipes()
GOLDEN = _novel_cases()
NAMES = [*RECIPES, *GOLDEN]


@cache
def files_of(name):
    if name in GOLDEN:
        return {path.name: path.read_bytes() for path in GOLDEN[name].iterdir()}
    return render(RECIPES[name](certify=True))


def parsed(name):
    """Its problem and its certificate, as the checker reads them."""
    files = files_of(name)
    return tomllib.loads(files["problem.toml"].decode(), parse_float=str), json.loads(
        files["certificate.json"]
    )


def changed(files, name, content):
    """With that file replaced, and its hash made right again."""
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    digest = hashlib.sha256(content).hexdigest()
    manifest = json.loads(files["manifest.json"])
    entry = manifest["problem"] if name == "problem.toml" else manifest["arrays"].get(name[:-4], {})
    entry["sha256"] = digest
    if name == "certificate.json":
        manifest["certificate"] = digest
    return files | {"manifest.json": json.dumps(manifest).encode()} | {name: content}


def objection(files):
    """Why the checker rejects the folder; empty if it accepts it."""
    try:
        check(files.__getitem__)
    except Rejected as reason:
        return str(reason)
    return ""


def write(files, folder):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder
