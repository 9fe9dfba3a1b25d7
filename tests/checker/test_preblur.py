"""Where a spline's pieces and ends cannot be told apart from a point."""

import numpy as np
import pytest
from flint import arb
from scipy.interpolate import CubicSpline

from refmem.checker.balls import Undecided
from refmem.checker.preblur import Blur, Spline
from refmem.checker.problem import Problem


def blur_on(*grid):
    return Blur(
        Problem({"digits": 8, "omega": {"values": list(grid)}, "preblur": {"width": 1, "form": "ana_cont"}})
    )


@pytest.mark.parametrize("grid", [("-pi", -1, 1, "pi"), ("0.5", 1, 2, 3)])
def test_a_constant_keeps_half_its_height_at_the_upper_end(grid):
    """The end itself has the weight 2/60 of the Gaussian's peak, of which half lies past one half."""
    blur = blur_on(*grid)
    assert float(blur.spectrum([arb(1)] * 4)[-1]) == pytest.approx(
        0.5 + 1 / 60 / np.sqrt(2 * np.pi), abs=1e-5
    )
    assert blur.kernel.nrows() == 0


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (("sin(pi)", 1, 2, 3), "the sign of the first ω"),
        ((-1, 1, 0, 3), "does not rise"),
        (("-pi", "1 - pi", 1, 3), "at the spline's end"),
        ((-3, -1, "pi - 1", "pi"), "at the spline's end"),
    ],
)
def test_a_point_that_may_lie_on_either_side_is_refused(grid, message):
    with pytest.raises(Undecided, match=message):
        blur_on(*grid).spectrum([arb(1)] * 4)


def test_a_value_near_a_knot_allows_for_the_other_piece(monkeypatch):
    monkeypatch.setattr("refmem.checker.preblur.widen", lambda value, radius: radius)
    knots, values = [0, 1, 2, 4, 5], [0, 1, 5, 2, 3]
    spline = Spline([arb(knot, 1e-9) for knot in knots], [*map(arb, values)], True)
    jumps = 2 * abs(CubicSpline(knots, values).c[0]).sum()
    assert float(spline(arb(2, 2e-9))) == pytest.approx(jumps * 3e-9**3, rel=1e-4, abs=0)
