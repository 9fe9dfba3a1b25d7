"""The modified spherical Bessel functions i_l, by their recurrence i_(l−1) − i_(l+1) = (2l + 1) i_l/z."""

import numpy as np

from refmem.arithmetic import Arithmetic, Array
from refmem.arithmetic.convert import to_floats


def bessel_ratios(arithmetic: Arithmetic, z: Array, highest: int, factor: Array) -> Array:
    """factor · i_l(z)/i_0(z), with a row for each l from 0 to `highest`.

    Upwards the recurrence magnifies errors by about exp(l²/|z|), so it serves for large |z|. Downwards it is stable,
    but must start the higher the larger |z| is.
    """
    is_large = abs(to_floats(z)) > highest**2 / 3 + 2
    rows = arithmetic.full((highest + 1, len(z)), 0)
    for chosen, recur in ((is_large, _upwards), (~is_large, _downwards)):
        if chosen.any():
            rows[:, chosen] = recur(arithmetic, z[chosen], highest, factor[chosen])
    return rows


def _upwards(arithmetic: Arithmetic, z: Array, highest: int, factor: Array) -> Array:
    inverse = 1 / z
    rows = [factor / arithmetic.function("tanh")(z), factor]  # from l = −1: i_(−1) = cosh(z)/z
    for order in range(highest):
        rows.append(rows[-2] - rows[-1] * inverse * (2 * order + 1))
    return np.array(rows[1:])


def _downwards(arithmetic: Arithmetic, z: Array, highest: int, factor: Array) -> Array:
    """p_l = z i_l/i_(l−1) is the continued fraction z²/(2l + 1 + p_(l+1)), in which nothing cancels.

    Lemma. Let f(a) ≥ 0 solve f·(a + f) = z². Since 0 ≤ p_(l+1) ≤ p_l (Turán's inequality), f(2l + 1) ≤ p_l ≤ f(2l − 1).
    So the fraction may be cut at any depth; the depth only decides how narrow the balls are.
    """
    square, depths = z * z, _depths(abs(to_floats(z)), highest, arithmetic.bits)
    low, high = (
        square * 2 / (a + arithmetic.sqrt(a * a + square * 4))
        for a in (arithmetic.array(2 * depths + 1), arithmetic.array(2 * depths - 1))
    )
    tail = arithmetic.give_or_take((low + high) / 2, (high - low) / 2)
    for order in range(int(depths.max()) - 1, highest, -1):
        begun = depths > order
        tail[begun] = square[begun] / (tail[begun] + arithmetic.number(2 * order + 1))
    steps = []
    for order in range(highest, 0, -1):
        steps.append(z / (tail + arithmetic.number(2 * order + 1)))
        tail = steps[-1] * z
    return np.multiply.accumulate(np.array([factor, *steps[::-1]]))


def _depths(sizes: Array, highest: int, bits: int) -> Array:
    """Where to start for each |z|: the step at l shrinks an error by about exp(−2 asinh(l/|z|))."""
    order, depths, owed = highest + 1, np.full(len(sizes), highest + 1), np.full(len(sizes), bits * np.log(2))
    while (is_short := owed > 0).any():
        owed -= 2 * np.arcsinh(order / np.maximum(sizes, 1e-200))
        depths += is_short
        order += 1
    return depths
