"""For each kind of result, balls around everything that its folder prints."""

from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from typing import Any

from flint import arb, ctx

from .balls import apply, minus, require, times, widen
from .basis import Basis
from .bounds import end
from .continuum import Continuum, OnNodes
from .expansion import expansion
from .formulas import number
from .matrix import definite, elements, hermitian
from .observables import observables, singles
from .optimum import Dual, Errors
from .problem import Problem, Table
from .rules import RULES, along_grid, curve
from .spaces import restricted

_STATUSES = ["proved", "local", "bounded"]


@dataclass
class Answer:
    """An array is a vector, or a list of them, one for each column."""

    arrays: dict[str, list[Any]]
    values: dict[str, arb] = field(default_factory=dict)
    details: Table = field(default_factory=dict)
    status: str = "proved"


def basis(problem: Problem, certificate: Table) -> Answer:
    # The last factor keeps the bound on the other singular values one when it is rounded.
    share = problem.floor * (1 + 6 * arb(10) ** -problem.digits)
    if problem.is_continuous or problem.data.get("continuous"):
        require(problem.is_continuous and problem.data.get("continuous"), "only one axis is continuous")
        # The functions lose four factors of the smallest singular value to rounding.
        with ctx.workprec(ctx.prec - 112 - 4 * int(float(arb(problem.floor).log_base(2)))):
            tables = expansion(Problem(problem.document), certificate)
        return Answer(tables, {"rest_bound": tables["singular_values"][0] * share}, {"repeated": []})
    found, search = Basis(problem, certificate["vectors"], problem.floor), problem.document.get("search", {})
    if search.get("space") == "svd" and isinstance(search.get("size"), int):
        found.extend(search["size"], problem.floor)
    arrays = {
        "omega": problem.omega,
        "singular_values": found.values,
        "basis": found.functions,
        "data_basis": found.data_vectors,
        "last_zero": found.last_zeros,
        "sign_changes": found.sign_changes,
    }
    is_whole = len(found.values) == min(problem.kernel.nrows(), problem.kernel.ncols())
    return Answer(
        arrays, {"rest_bound": arb(0) if is_whole else found.values[0] * share}, {"repeated": found.repeated}
    )


def _dual(problem: Problem, certificate: Table) -> Dual:
    if problem.is_continuous:
        return Continuum(OnNodes(problem, certificate), certificate)
    return Dual(problem, certificate)


def spectrum(problem: Problem, certificate: Table) -> Answer:
    dual = _dual(problem, certificate)
    problem, settings, points = dual.problem, problem.document.get("alpha", {}), len(problem.omega)
    rule = settings.get("rule", "fixed") if problem.data else "fixed"
    found, search = RULES[rule](dual, settings, certificate), problem.document.get("search", {})
    if search.get("space", "full") != "full":
        require(not (found.parts or problem.is_continuous), "a restricted space needs one α and a grid")
        found = restricted(dual, found, search, certificate)
    z, hidden, scales = (
        found.multipliers,
        dual.entropy.spectrum(found.log_ratio),
        dual.noise.inverse_deviations,
    )
    halves = [found.log_ratio[: len(hidden)][-points:], found.log_ratio[len(hidden) :][-points:]]
    arrays = found.arrays | {
        "omega": problem.omega[-points:],
        "rho": dual.blur.spectrum(hidden)[-points:],
        "log_ratio": halves if dual.entropy.is_signed else halves[0],
        "model": problem.model[-points:],
        "multipliers": dual.noise.multipliers(z[: dual.rows]) + z[dual.rows :],
    }
    if problem.document.get("observable"):
        require(search.get("space", "full") == "full", "a restricted space has no error bars")
        arrays["observables"] = observables(dual, found)
    if dual.blur.form:
        arrays["hidden"] = hidden
    if problem.data and isinstance(dual.noise, Errors):
        arrays["residuals"] = found.residuals
        arrays["fit"] = [d + r / s for d, r, s in zip(dual.data, found.residuals, scales, strict=True)]
    elif problem.data:
        arrays["fit"] = apply(dual.blur.kernel, times(problem.weights, hidden))
        if isinstance(dual, Continuum):
            arrays["fit"] = list(map(widen, arrays["fit"], dual.fit_errors(found)))
        arrays["residuals"] = times(minus(arrays["fit"], dual.data), scales)
    if isinstance(dual, Continuum) and found.parts:
        found.entropy = widen(found.entropy, dual.mean_entropy_error(found.parts))
    values = {"alpha": found.alpha, "chi2": found.chi2, "entropy": found.entropy, "q": found.q}
    return Answer(arrays, values | found.values, status=found.status)


def scan(problem: Problem, certificate: Table) -> Answer:
    dual = Dual(problem, certificate)
    optima = along_grid(dual, problem.document["alpha"], certificate["multipliers"])
    arrays = {
        "omega": problem.omega,
        "rho": [dual.blur.spectrum(dual.entropy.spectrum(optimum.log_ratio)) for optimum in optima],
        "entropy_curve": [optimum.entropy for optimum in optima],
        "q_curve": [optimum.q for optimum in optima],
    }
    return Answer(curve(optima) | arrays)


def models(problem: Problem, certificate: Table) -> Answer:
    """A spectrum for each model, and spread = (max ρ − min ρ)/(max |ρ| + peak/100) at each ω."""
    parts = []
    for model, part in zip(problem.document["models"], certificate["models"], strict=True):
        document: Table = problem.document | {"model": model, "observable": None}
        for name in ("alpha", "search"):  # what the problem leaves open may differ from model to model
            stated = {key: value for key, value in document.get(name, {}).items() if value != "grow"}
            document[name] = {
                key: part[name][key] for key in part[name].keys() - {"value", "rule", "space", "target"}
            } | stated
        parts.append(spectrum(Problem(document), part))
    rho = [part.arrays["rho"] for part in parts]
    high, low = ([reduce(pick, row) for row in zip(*rho, strict=True)] for pick in (arb.max, arb.min))
    sizes = [top.max(-bottom) for top, bottom in zip(high, low, strict=True)]
    background = reduce(arb.max, sizes) / 100
    spread = times(minus(high, low), (1 / (size + background) for size in sizes))
    tolerance, stable = certificate["tolerance"], []
    require(
        all(value < tolerance or value >= tolerance for value in spread), "the spread lies at the tolerance"
    )
    for is_stable, rows in groupby(range(len(spread)), lambda row: spread[row] < tolerance):
        omega = [float(problem.omega[row]) if problem.omega[row] != 0 else 0 for row in rows]
        stable += [[omega[0], omega[-1]]] * is_stable
    arrays = {
        "omega": problem.omega,
        "rho": rho,
        "model": [part.arrays["model"] for part in parts],
        "spread": spread,
        "alphas": [part.values["alpha"] for part in parts],
        "chi2_curve": [part.values["chi2"] for part in parts],
    }
    status = max((part.status for part in parts), key=_STATUSES.index)
    return Answer(arrays, {}, {"stable": stable, "tolerance": tolerance}, status)


def bounds(problem: Problem, certificate: Table) -> Answer:
    """No entropy, model or preblur enters."""
    kept = problem.document.keys() - {"entropy", "model", "preblur"}
    dual = _dual(Problem({key: problem.document[key] for key in kept}), certificate)
    limit = arb(number(problem.document.get("alpha", {}).get("target", dual.rows)))
    pairs = list(zip(singles(problem), certificate["ends"], strict=True))
    lows = [end(dual, table, 1, limit, certificate | proof) for table, (proof, _) in pairs]
    highs = [end(dual, table, -1, limit, certificate | proof) for table, (_, proof) in pairs]
    return Answer({"omega": problem.omega, "bounds": [lows, highs]}, {"target": limit})


def matrix(problem: Problem, certificate: Table) -> Answer:
    rows = [line.split() for line in problem.read("rho.txt").decode().splitlines()]
    parts = {place: spectrum(*part) for place, part in elements(problem, certificate, rows).items()}
    require(all(part.status == "proved" for part in parts.values()), "an element is not proved")
    arrays = {name: [part.arrays[name] for part in parts.values()] for name in ("rho", "model", "residuals")}
    others: dict[str, list[Any]] = {
        "omega": problem.omega,
        "alphas": [part.values["alpha"] for part in parts.values()],
        "chi2_curve": [part.values["chi2"] for part in parts.values()],
        "definite": [definite(hermitian(dict(zip(parts, row, strict=True)))) for row in rows],
    }
    return Answer(arrays | others, details={"parts": [list(place) for place in parts]})


KINDS = {kind.__name__: kind for kind in (bounds, basis, spectrum, scan, models, matrix)}
