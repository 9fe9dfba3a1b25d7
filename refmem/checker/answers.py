"""For each kind of result, balls around everything that its folder prints."""

from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from typing import Any

from flint import arb

from .balls import Vector, apply, minus, require, times
from .basis import Basis
from .optimum import Dual, Errors, Spectrum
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
    # The last factor keeps it a bound when it is rounded.
    rest = found.values[0] * problem.floor * (1 + 6 * arb(10) ** -problem.digits)
    return Answer(arrays, {"rest_bound": arb(0) if is_whole else rest}, {"repeated": found.repeated})


def _rho(problem: Problem, found: Spectrum) -> Vector:
    return times(problem.model, (value.exp() for value in found.log_ratio))


def spectrum(problem: Problem, certificate: Table) -> Answer:
    dual, settings = Dual(problem, certificate), problem.document.get("alpha", {})
    rule = settings.get("rule", "fixed") if problem.data else "fixed"
    found, search = RULES[rule](dual, settings, certificate), problem.document.get("search", {})
    if search.get("space", "full") != "full":
        require(rule != "bryan", "a restricted space needs one α")
        found = restricted(dual, found, search, certificate)
    z, rho, scales = found.multipliers, _rho(problem, found), dual.noise.inverse_deviations
    arrays = found.arrays | {
        "omega": problem.omega,
        "rho": rho,
        "log_ratio": found.log_ratio,
        "model": problem.model,
        "multipliers": dual.noise.multipliers(z[: dual.rows]) + z[dual.rows :],
    }
    if problem.data and isinstance(dual.noise, Errors):
        arrays["residuals"] = found.residuals
        arrays["fit"] = [d + r / s for d, r, s in zip(dual.data, found.residuals, scales, strict=True)]
    elif problem.data:
        arrays["fit"] = apply(problem.kernel, times(problem.weights, rho))
        arrays["residuals"] = times(minus(arrays["fit"], dual.data), scales)
    values = {"alpha": found.alpha, "chi2": found.chi2, "entropy": found.entropy, "q": found.q}
    return Answer(arrays, values | found.values, status=found.status)


def scan(problem: Problem, certificate: Table) -> Answer:
    optima = along_grid(Dual(problem, certificate), problem.document["alpha"], certificate["multipliers"])
    arrays = {
        "omega": problem.omega,
        "rho": [_rho(problem, optimum) for optimum in optima],
        "entropy_curve": [optimum.entropy for optimum in optima],
        "q_curve": [optimum.q for optimum in optima],
    }
    return Answer(curve(optima) | arrays)


def models(problem: Problem, certificate: Table) -> Answer:
    """A spectrum for each model, and spread = (max ρ − min ρ)/(max ρ + peak/100) at each ω."""
    parts = []
    for model, part in zip(problem.document["models"], certificate["models"], strict=True):
        document = problem.document | {"model": model}
        for name in ("alpha", "search"):  # what the problem leaves open may differ from model to model
            stated = {key: value for key, value in document.get(name, {}).items() if value != "grow"}
            document[name] = {
                key: part[name][key] for key in part[name].keys() - {"value", "rule", "space"}
            } | stated
        parts.append(spectrum(Problem(document), part))
    rho = [part.arrays["rho"] for part in parts]
    high, low = ([reduce(pick, row) for row in zip(*rho, strict=True)] for pick in (arb.max, arb.min))
    background = reduce(arb.max, high) / 100
    spread = [(top - bottom) / (top + background) for top, bottom in zip(high, low, strict=True)]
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


KINDS = {kind.__name__: kind for kind in (basis, spectrum, scan, models)}
