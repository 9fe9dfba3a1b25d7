"""The kernel and β, from what the data show. What the user states is held against that."""

import math
import re
from fractions import Fraction
from typing import Any

import numpy as np

from refmem.errors import InputError
from refmem.problem.lists import Range
from refmem.problem.numbers import approximate, exact, spell

from ..sheet import Sheet
from .axis import frequencies, is_count
from .draft import Curve, Draft, digits_of, shortest

_HEADER_BETA = re.compile(
    r"(?<![\w/])(?:beta|β) *[=:] *([0-9]{1,20}(?:\.[0-9]{0,30})?(?:e[+-]?[0-9]{1,2})?)(?![\w,/*])", re.I
)
_SIGNIFICANT = 5  # standard deviations
_SAME_BETA = 1e-4


def settle_kernel(draft: Draft, sheet: Sheet, curve: Curve) -> None:
    """Also gives the points, if the file has none, and their unit."""
    if (mesh := sheet.mesh) is not None:
        name = ("fermionic" if mesh.is_fermionic else "bosonic") + "-matsubara" * mesh.is_frequency
        draft.settle("kernel.type", name, "as the mesh says")
        draft.settle("kernel.beta", mesh.beta, "as the mesh says")
        return
    is_matsubara, columns = draft.kind.axis == "matsubara", draft.data.get("columns", ())
    header = {Fraction(text) for text in _HEADER_BETA.findall(sheet.preamble)}
    header_beta = header.pop() if len(header) == 1 and 0 not in header else None
    is_complex = np.iscomplexobj(curve.values)
    is_indexed = "n" in columns or not curve.has_axis or is_count(curve.x)
    if draft.kind.axis == "order":
        return _at_orders(draft, curve, header_beta)
    found = frequencies(curve.x)
    # A bosonic function falls with the frequency, and most functions of time rise again towards β.
    are_frequencies = found is not None and (found.is_fermionic or not _rises_again(curve))
    keeps_size = draft.data.get("x_unit", "1") in ("1", "-1")
    if keeps_size and not is_indexed and (is_matsubara or are_frequencies):
        _at_frequencies(draft, curve)
    elif is_indexed and (is_matsubara or ("type" not in draft.kernel and is_complex)):
        _at_indices(draft, curve, header_beta)
    elif not is_matsubara:
        if "n" in columns:
            columns[columns.index("n")] = "x"
        _at_times(draft, curve, header_beta)


def _stated_beta(draft: Draft) -> float | None:
    return approximate(draft.kernel["beta"]) if "beta" in draft.kernel else None


def _at_frequencies(draft: Draft, curve: Curve) -> None:
    found = frequencies(curve.x)
    if draft.kind.axis == "matsubara" and draft.kind.is_fermionic and not curve.x.all():
        raise InputError(
            f"{draft.name}: has a point at zero, which no fermionic frequency is; correct --kernel"
        )
    if found is None:  # the user says that they are frequencies, and the reader holds them to any β
        return
    name = "fermionic-matsubara" if found.is_fermionic else "bosonic-matsubara"
    seen = (
        f"the points are {'odd' if found.is_fermionic else 'even'} multiples of π/β for β = {found.beta:.6g}"
    )
    draft.settle("kernel.type", name, seen)
    beta = _stated_beta(draft)
    if draft.kind.axis != "matsubara" or draft.kind.is_fermionic != found.is_fermionic:
        raise InputError(f"{draft.name}: {seen}, so they are for --kernel {name}, not {draft.kernel['type']}")
    if beta is not None and not math.isclose(beta, found.beta, rel_tol=1e-3):
        raise InputError(f"{draft.name}: {seen}, not {beta:g}; correct --beta, or leave it out")
    if digits_of(found.beta) <= 4:
        draft.settle("kernel.beta", exact(shortest(found.beta, 3e-6), "--beta"), "from the frequencies")


def _at_indices(draft: Draft, curve: Curve, header_beta: Fraction | None) -> None:
    count, columns = len(curve.x), draft.data.get("columns", [])
    lowest = curve.values[np.argmin(abs(curve.x)) if curve.has_axis else count // 2 * _is_mirrored(curve)]
    if abs(lowest.imag) > 1e-3 * abs(lowest) + _SIGNIFICANT * curve.errors.min():
        draft.settle(
            "kernel.type", "fermionic-matsubara", "a bosonic function is real at its lowest frequency"
        )
    if "type" not in draft.kernel:
        draft.ask("It holds complex values. Give --kernel fermionic-matsubara or bosonic-matsubara.")
    if header_beta is not None:
        draft.settle("kernel.beta", header_beta, "as the header says")
    if "beta" not in draft.kernel:
        draft.ask("It does not give its frequencies. Give the inverse temperature with --beta.")
    if "x" in columns:
        if curve.x[0] > 0:
            draft.ask(
                f"Its points count from {curve.x[0]:g}. With --columns, name that column n if the lowest frequency "
                "would have n = 0, or - if the first row is the lowest frequency."
            )
        columns[columns.index("x")] = "n"
    if draft.kind.imaginary_part and "value" in columns and "im" not in columns:
        columns[columns.index("value")] = "im"
    if not curve.has_axis:
        first = -(count // 2) * _is_mirrored(curve)
        draft.settle("data.n", Range(first, first + count - 1, count), "a Matsubara index for each value")


def _at_orders(draft: Draft, curve: Curve, header_beta: Fraction | None) -> None:
    if not curve.has_axis:
        draft.settle("data.x", Range(0, len(curve.x) - 1, len(curve.x)), "an order for each value")
    if header_beta is not None:
        draft.settle("kernel.beta", header_beta, "as the header says")
    if "beta" not in draft.kernel:
        draft.ask("It does not show β. Give the inverse temperature with --beta.")


def _is_mirrored(curve: Curve) -> bool:
    """Whether values without an axis run from negative to positive frequencies: G(−x) = G(x)*."""
    values = curve.values
    gaps = abs(values - values[::-1].conj()), abs(values + values[::-1])
    return bool(min(gap.sum() for gap in gaps) < 0.05 * abs(values - values.real.mean()).sum())


def _at_times(draft: Draft, curve: Curve, header_beta: Fraction | None) -> None:
    x, is_open = curve.x, "type" not in draft.kernel
    if not curve.has_axis:
        draft.settle("data.x", Range(0, len(x) - 1, len(x)), "a point for each value")
    has_sum_rule = (is_open or draft.kind.has_sum_rule) and _has_sum_rule(curve)
    period = x[-1] if has_sum_rule else _period(curve) if is_open or draft.kind.axis == "tau" else None
    if has_sum_rule:
        draft.settle("kernel.type", "fermionic", "G(0) + G(β) = ±1")
    # A half-filled fermion without its last time has the same symmetry, and G(0) = ±1/2.
    elif period and is_count(x) and period != x[-1] - x[0] and not _is_near(curve, [0, 0], 1):
        draft.settle("kernel.type", "cosh", f"whole times, with C(t) = C({period:g} − t)")
    if "type" not in draft.kernel:
        draft.ask(_describe(curve, period))
    kernel = draft.kernel.get("type")
    if draft.kind.axis == "time":
        return
    if "x_unit" in draft.data:
        period = None
    # In a lattice file, β is as likely to be the gauge coupling.
    if header_beta is not None and not draft.kind.is_lattice:
        draft.settle("kernel.beta", header_beta, "as the header says")
    is_fraction = x[-1] == 1 or (period is not None and math.isclose(period, 1, rel_tol=_SAME_BETA))
    if period and not is_fraction and (curve.has_axis or draft.kind.is_lattice):
        beta = exact(shortest(period, 1e-9 if period == x[-1] else 3e-6), "--beta")
        draft.settle(
            "kernel.beta", beta, "the last time" if has_sum_rule else "the data are symmetric about β/2"
        )
    if "beta" not in draft.kernel:
        clue = "Its times end at 1, as τ/β does" if is_fraction else "It does not show β"
        draft.ask(
            f"{clue}. Give the inverse temperature with --beta{', unless the kernel is laplace' * (not kernel)}."
        )
    elif draft.kind.axis == "tau" and "x_unit" not in draft.data:
        _settle_unit(draft, curve, period, is_fraction)


def _settle_unit(draft: Draft, curve: Curve, period: float | None, is_fraction: bool) -> None:
    """Hold β against the span of the times."""
    beta: Any = draft.kernel["beta"]
    if math.isclose(approximate(beta), period or curve.x[-1], rel_tol=_SAME_BETA):
        return
    if period is None:
        if is_fraction:
            draft.ask("Its times end at 1. Give --x-unit beta if they are τ/β, or --x-unit 1 if they are τ.")
        elif not curve.has_axis and not draft.kind.is_lattice:
            draft.ask("It has no times. Give their step with --x-unit.")
    elif is_fraction:
        draft.settle("data.x_unit", "beta", "the times run to 1, so they are τ/β")
    elif not curve.has_axis:
        draft.settle("data.x_unit", exact(f"({spell(beta)})/{round(period)}", "--beta"), "the values span β")
    else:
        step = f"; if the times only count slices, give --x-unit {spell(beta)}/{period:g}" * is_count(curve.x)
        raise InputError(
            f"{draft.name}: its ends show that β = {period:.7g} in the units of its times, not {spell(beta)}; "
            f"correct --beta{step or '; or give the unit of the times with --x-unit'}"
        )


def _is_near(curve: Curve, rows: list[int], total: float) -> bool:
    tolerance = min(_SIGNIFICANT * math.hypot(*curve.errors[rows]) + 0.003, 0.1)
    return bool(abs(abs(curve.values[rows].real.sum()) - total) <= tolerance)


def _rises_again(curve: Curve) -> bool:
    sizes = abs(curve.values[curve.x >= 0])
    return len(sizes) > 2 and bool(
        sizes[-1] > sizes.min() + _SIGNIFICANT * curve.errors[-1] + 0.02 * sizes.max()
    )


def _has_sum_rule(curve: Curve) -> bool:
    """G(0) + G(β) = ±1, with β the last time."""
    x, values = curve.x, curve.values.real
    if len(x) < 3 or x[0] != 0 or not _is_near(curve, [0, -1], 1):
        return False
    # Any decay that starts from one would pass: a normalised correlator, or a susceptibility at frequencies.
    if values[0] > 0 and not _rises_again(curve) and (values[0] == 1 or digits_of(x[-1]) > 4):
        return False
    # Times that stop one step short of a round β may meet the rule within their errors.
    step = x[-1] - x[-2]
    stops_short = digits_of(x[-1] + step) < digits_of(x[-1]) and not is_count(x)
    ends = np.array([values[0], 2 * values[-1] - values[-2]])
    return not (stops_short and _is_near(Curve(x, ends, curve.errors, True), [0, -1], 1))


def _period(curve: Curve) -> float | None:
    """The β for which the data are symmetric about β/2, if the times reach it or stop one step short."""
    x, values, errors = curve.x, curve.values.real, curve.errors
    if len(x) > 100 and not errors.any():  # the scatter of a dense curve shows its noise
        errors = errors + np.median(abs(np.diff(values, 2)))
    if len(x) < 5 or abs(values[-1]) <= 1.05 * abs(values).min() + _SIGNIFICANT * errors[-1]:
        return None
    allowed = _SIGNIFICANT * errors + 0.02 * abs(values) + 0.002 * np.median(abs(values)) + 1e-100
    step = (x[-1] - x[0]) / (len(x) - 1)
    scores = {}
    for period in (x[-1], x[-1] + x[0], x[-1] + step):
        partners = np.searchsorted(x, period - x - step / 20).clip(max=len(x) - 1)
        rows = np.flatnonzero(abs(x + x[partners] - period) < step / 20)
        if len(rows) >= len(x) - 2:
            scores[float(period)] = np.mean(((values[rows] - values[partners[rows]]) / allowed[rows]) ** 2)
    # Noise may hide a shift by one small step; β is then the rounder number.
    fitting = [
        period for period, score in scores.items() if score < 1 and score <= 1.5 * min(scores.values())
    ]
    return min(fitting, key=digits_of, default=None)


def _describe(curve: Curve, period: float | None) -> str:
    x, values = curve.x, curve.values.real
    seen, kernels = (
        f"at the two ends add up to {values[0] + values[-1]:.4g}",
        "fermionic, bosonic-full, laplace",
    )
    if period:
        seen, kernels = f"are symmetric about {period / 2:.6g}", "fermionic, bosonic, thermal, cosh"
    elif is_count(x) and np.mean(values[1:] * values[:-1] < 0) > 0.2:
        seen, kernels = "change sign, as Legendre coefficients do", "legendre, legendre-bosonic"
    if is_count(x) and not period:
        kernels += ", fermionic-matsubara"
    return (
        f"Its {len(x)} points run from {x[0]:.6g} to {x[-1]:.6g}, and the values {seen}. "
        f"Give --kernel: {kernels}, or another that --help lists."
    )
