"""Notes on a finished spectrum: whether the grid cuts it off, and the likely cause of a bad fit.

They are hints, so they are computed in doubles, and no digit of the result depends on them.
"""

import math

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.problem.lists import evaluate
from refmem.problem.problem import Problem

_POOR_FIT = 10  # standard deviations of χ²
_FAR = 10  # standard deviations of a datum
_EDGE = 0.05  # of the grid's points


def fit_notes(problem: Problem, rho: Array, model: Array, fit: Array, chi2: float, rows: int) -> list[str]:
    """`rows` is the number of real data, or of the covariance's eigenvalues that are kept."""
    assert problem.data is not None
    with DOUBLE, np.errstate(all="ignore"):
        omega = problem.omega.points(DOUBLE)
        notes = _pressed_ends(problem, omega, problem.omega.quadrature(DOUBLE, omega) * rho, rho / model)
        is_poor = chi2 > rows + _POOR_FIT * math.sqrt(2 * rows)
        if not (is_poor or rows < problem.rows):
            return notes
        values, scales = evaluate(problem.data.value or (), DOUBLE), problem.data.inverse_deviations(DOUBLE)
        if is_poor:
            residuals = (fit - values) * scales
            cause = _constant(problem, omega, values, scales) or _from_residuals(
                problem, residuals, chi2 / rows, bool(notes)
            )
            if problem.data.covariance is not None:
                cause += " Jackknife or bootstrap samples need data.resampling."
            notes.append(
                f"The fit is far worse than the errors allow: χ² = {chi2:.4g} for {rows} real data. {cause}"
            )
        else:
            notes += _missed_under_cut(fit, values, scales)
    return notes


def _pressed_ends(problem: Problem, omega: Array, masses: Array, ratio: Array) -> list[str]:
    """An end at which ρ/m climbs steeply or to its maximum, with a share of the weight that matters."""
    assert problem.kernel is not None
    if problem.kernel.matrix is not None or len(omega) < 10:
        return []
    edge, notes = max(round(_EDGE * len(omega)), 2), []
    may_be_one_sided = problem.kernel.kind.is_one_sided or problem.kernel.formula is not None
    starts_at_zero = may_be_one_sided and 0 <= omega[0] <= omega[1] - omega[0]
    for key, inwards in (("min", slice(None)), ("max", slice(None, None, -1))):
        near, share = ratio[inwards][: edge + 1], masses[inwards][:edge].sum() / masses.sum()
        is_highest = near[0] > 0.99 * ratio.max() and near[0] > 1.5 * np.median(ratio)
        is_climbing = near[0] >= max(near.max(), 1) and (near[0] > 1.25 * near[-1] or is_highest)
        if is_climbing and share > 0.01 and not (key == "min" and starts_at_zero):
            notes.append(
                f"The spectrum is still rising at the end of the grid, ω = {omega[inwards][0]:g}, and its last {edge} "
                f"points hold {share:.0%} of the weight. The data want weight beyond it; move omega.{key} outwards."
            )
    return notes


def _constant(problem: Problem, omega: Array, values: Array, scales: Array) -> str:
    """Any spectrum on the grid has |Re G| ≤ max|ω| |Im G|/x, which a constant breaks at high frequencies."""
    assert problem.kernel is not None
    if not (problem.kernel.is_complex and problem.kernel.kind.imaginary_part):
        return ""
    x = abs(evaluate(problem.x, DOUBLE))
    tail = np.argsort(x)[-max(len(x) // 4, 1) :]
    real, imaginary = values[tail].mean(), abs(values[tail + len(x)] / x[tail]).mean()
    noise = max(1 / scales[tail].mean(), values[tail].std()) / math.sqrt(len(tail))
    if abs(real) <= abs(omega).max() * imaginary + 5 * noise:
        return ""
    return (
        f"The real part is about {real:.4g} at the highest frequencies, where no spectrum on this grid can give "
        "that. If this is a self-energy, take off its constant with data.subtract."
    )


def _from_residuals(problem: Problem, residuals: Array, excess: float, is_pressed: bool) -> str:
    assert problem.data is not None
    squares, worst = residuals**2, int(np.argmax(abs(residuals)))
    if len(residuals) >= 10 and squares[worst] > squares.sum() / 2:
        return f"Most of it comes from datum {worst + 1}, which is {abs(residuals[worst]):.3g} errors off; check it."
    # Noise changes sign from point to point, and a wrong spectrum misses neighbours alike.
    is_spread = len(residuals) >= 10 and np.median(squares) > squares.mean() / 10
    if is_spread and residuals[1:] @ residuals[:-1] < 0.3 * squares.sum():
        factor = math.sqrt(excess)
        return f"The residuals look like noise, so the errors may be {factor:.3g} times too small."
    if is_pressed:
        return "The grid is too narrow, or the data are not what the kernel expects."
    if problem.alpha is not None and problem.alpha.value is not None:
        return (
            'Either α is too large or no positive spectrum on this grid fits; rule = "historic" tells which.'
        )
    return "The residuals are systematic; check the kernel, β, the errors and the step of the grid."


def _missed_under_cut(fit: Array, values: Array, scales: Array) -> list[str]:
    """χ² does not see the directions that a cut drops, and those are the best known."""
    misses = abs(fit - values) * np.where(scales > 0, scales, scales.max())
    if not misses.max() > _FAR:
        return []
    return [
        f"The fit misses datum {misses.argmax() + 1} by {misses.max():.3g} standard deviations, in a direction that "
        "data.eigenvalue_cut drops. Lower the cut; and keep what is known exactly, such as G(0) + G(β), as a "
        "[[constraint]]."
    ]
