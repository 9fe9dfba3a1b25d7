"""The sign, any constant, the grid, the model's norm and the α rule that suit the data."""

import math
from dataclasses import dataclass
from typing import Any

from refmem.errors import InputError
from refmem.problem.lists import Range
from refmem.problem.numbers import Exact, approximate, exact, spell
from refmem.problem.problem import Problem

from .draft import Draft, shortest
from .survey import Poles, Survey, step_of

_GROSS_MISFIT = 0.08  # of the data


@dataclass(frozen=True)
class Method:
    grid: Range
    norm: Exact
    alpha: dict[str, Any]
    alpha_reason: str


def _rounded(value: float, tolerance: float) -> Exact:
    return exact(shortest(value, tolerance), "data")


def rounded_constant(survey: Survey, best: Poles) -> Exact:
    """To so many digits that χ² does not notice."""
    return _rounded(best.constant, 1e-3 / abs(best.constant * survey.scales).max() / math.sqrt(survey.rows))


def settle_method(draft: Draft, problem: Problem, grid: Range | None = None) -> Method:
    """The problem has the draft's kernel and data; its own grid plays no part. Without a `grid`, one is chosen."""
    survey = Survey(problem)
    may_have_constant = survey.kernel.is_complex and "subtract" not in draft.data
    fits = {sign: survey.fit(survey.high, sign, may_have_constant) for sign in (1, -1)}
    sign = min(fits, key=lambda sign: fits[sign].chi2)
    _check_fit(draft, survey, fits[sign])
    if sign < 0:
        _settle_sign(draft, survey)
    reach, poles, has_constant = _narrowest(draft, survey, fits[sign], sign, may_have_constant)
    draft.stop_if_open()
    if not len(poles.omega):
        raise InputError(
            f"{draft.name}: the values are zero within their errors; check --columns and --error"
        )
    if grid is None:
        grid, best = survey.grid(survey.window(reach, sign, has_constant), sign, has_constant)
    else:
        best = survey.fit(approximate(grid.max), sign, has_constant, step_of(grid))
    if has_constant:
        constant = rounded_constant(survey, best)
        draft.settle("data.subtract", constant, "the real part tends to this, as a self-energy does")
    norm = float(poles.weights.sum())
    if (share := poles.weights[abs(poles.omega) > survey.resolved].sum() / norm) > 0.2:
        draft.remarks.append(
            f"About {share:.0%} of the weight lies beyond |ω| = {survey.resolved:.3g}, where these points hardly "
            "resolve it. Widen [omega] if you know that the spectrum reaches further."
            + " A constant in a self-energy looks the same; --subtract takes it off."
            * may_have_constant
        )
    flat_chi2 = survey.flat_chi2(grid, sign, norm, best.constant)
    return Method(grid, _rounded(norm, 0.01), *alpha_for(survey.rows, best.chi2, flat_chi2))


def _settle_sign(draft: Draft, survey: Survey) -> None:
    if "scale" in draft.kernel and "kernel.scale" not in draft.reasons:
        draft.ask(
            f"The data have the opposite sign to the kernel with a scale of {spell(draft.kernel['scale'])}."
        )
    elif survey.kernel.is_complex:
        draft.ask(
            "The data have the opposite sign to the kernel. Give --scale -1 if the file holds −G. If it holds G*, "
            "whose spectrum is the mirror image, give --x-unit -1 or the kernel of that convention."
        )
    draft.settle("kernel.scale", -1, "the data have the opposite sign to the kernel")


def _check_fit(draft: Draft, survey: Survey, best: Poles) -> None:
    excess = best.chi2 / survey.rows
    causes = []
    # Resampled means scatter less than measurements do: by √n for the bootstrap, and n − 1 for the jackknife.
    if draft.sample_count and "resampling" not in draft.data and excess > max(draft.sample_count / 4, 5):
        causes.append(
            "If the samples are resampled means, give --resampling jackknife or bootstrap; or none, if each is a "
            "measurement."
        )
    if survey.kernel.kind.is_lattice and "range" not in draft.data and excess > 10:
        beta = approximate(draft.kernel["beta"])
        causes.append(
            f"If the shortest times have contact terms, leave them out with --range 2 {beta - 2:g}, or more of "
            f"them; --range 0 {beta:g} keeps all."
        )
    if causes:
        causes.append("Otherwise no positive spectrum fits, as when a correlator oscillates.")
        draft.ask(f"The best fit has χ² = {best.chi2:.3g} for {survey.rows} data. {' '.join(causes)}")
        draft.stop_if_open()
    if excess > 10 and survey.misfit(best) > _GROSS_MISFIT:
        raise InputError(
            f"{draft.name}: no positive spectrum comes within {survey.misfit(best):.0%} of the data under the "
            f"{survey.kernel.type} kernel; check --kernel, --beta and --columns. The spectrum of a correlator "
            "that oscillates is not positive, nor is that of an off-diagonal element, which --matrix solves"
        )


def _narrowest(
    draft: Draft, survey: Survey, best: Poles, sign: int, may_have_constant: bool
) -> tuple[float, Poles, bool]:
    """The least reach, its poles, and whether they need a constant beside them."""
    if not may_have_constant:
        return *survey.narrowest(best, sign, False), False
    # Weight far beyond the last frequency acts as a constant does, so this fit gets none.
    plain = survey.fit(10 * survey.resolved, sign)
    is_needed = plain.chi2 > 2 * best.chi2 + 25
    reach, poles = (math.inf, plain) if is_needed else survey.narrowest(plain, sign, False)
    if reach <= survey.resolved:
        return reach, poles, False
    near, others = survey.narrowest(best, sign, True)
    if is_needed and near <= 1.5 * survey.resolved:
        return near, others, True
    if abs(others.constant) * survey.scales.max() < 5:  # no constant to speak of, and no reason to widen
        return near, others, False
    if near < reach / 5:
        draft.ask(
            f"The data show either weight far beyond their last frequency, or a constant of about "
            f"{others.constant:.5g}, as a self-energy has. Give --subtract with the constant, or with 0."
        )
    return reach, poles, False


def alpha_for(rows: int, least: float, flat: float) -> tuple[dict[str, Any], str]:
    """χ² = N, if that is a little above the least χ².

    Nearer to the least, or below it, the spectrum would fit the noise or not exist. Far above it, as when the
    errors are too large, the spectrum would ignore what the data say. χ² itself scatters by √(2N), and
    by a share of its value where the noise is correlated.
    """
    scatter = math.sqrt(2 * rows)
    margin = max(scatter / 2 * least / rows, 0.1 * (least - rows), 2)
    target = max(least + margin, min(rows, 1.3 * least + scatter))
    if flat < 1.5 * target:
        return {"value": 1}, "The flat model fits already, so no rule has an α to find"
    if target == rows:
        return {"rule": "historic"}, f"χ² = {rows}, the number of real data"
    return (
        {"rule": "historic", "target": _rounded(target, margin / target / 10)},
        f"χ² = target, a little above its least value of {least:.6g} for these {rows} real data.\n"
        "# Remove the target, or run init again, if you change the data or their errors",
    )
