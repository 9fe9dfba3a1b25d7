"""The dual in limbs is held to the same formulas in far more precise balls."""

from fractions import Fraction

import numpy as np
import pytest

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.limbs.convert import from_floats, to_balls
from refmem.methods.workspace import Workspace
from refmem.numerics.limb_dual import LimbDual

VARIANTS = {
    "shannon": {},
    "gk": {"entropy": "gk"},
    "br": {"entropy": "br"},
    "irrational": {"entropy": refmem.Entropy("renyi", "1/sqrt(2)")},
    "compact": {"entropy": refmem.Entropy("renyi", 3)},
    "constrained": {"constraints": [("1", 1), ("omega", "0.375")]},
}


def assert_encloses(workspace, point, radius=-130):
    with Balls(1024) as fine:
        dual = workspace.arrays(fine).dual
        for row, multipliers in enumerate(to_balls(point.multipliers.midpoints())):
            truth = dual.evaluate(multipliers)
            for found, values in (
                (point.field, truth.field),
                (point.masses, truth.masses),
                (point.image, truth.image),
            ):
                assert all(
                    ball.contains(value) for ball, value in zip(to_balls(found[row]), values, strict=True)
                )
    assert point.image.radius < radius


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("count", [1, 3])
def test_evaluating_and_advancing_enclose_the_truth(mild, variant, count):
    workspace, rng = Workspace(mild.replace(**VARIANTS[variant])), np.random.default_rng(count)
    start = workspace.guess(Fraction(10), 60).multipliers.astype(float)
    with Balls(256) as balls:
        limbs = LimbDual(workspace.arrays(balls).dual)
        point = limbs.evaluate(
            from_floats(start + rng.normal(size=(count, len(start))) * 1e-7, 0).blurred(-220)
        )
        assert_encloses(workspace, point)
        # The first step is too long for the series.
        for exponent in (-20, -40, -90, -230):
            step = from_floats(rng.normal(size=(count, len(start))), exponent)
            assert_encloses(workspace, limbs.evaluate(point.multipliers + step))
            assert_encloses(workspace, point := limbs.advance(point, step.blurred(-220)))


def test_a_point_on_the_edge_of_the_support():
    """At z = 1 the stiffness 1 + a is exactly zero at the first point, where no series holds."""
    problem = refmem.Problem(
        [[-1, 1]], [0, 1], refmem.Data([0], [1], 1), entropy=refmem.Entropy("renyi", 2), alpha=1
    )
    workspace = Workspace(problem)
    with Balls(256) as balls:
        limbs = LimbDual(workspace.arrays(balls).dual)
        point = limbs.evaluate(from_floats(np.ones((1, 1)), 0).blurred(-200))
        assert_encloses(workspace, point)
        # With one radius for all points, a stiffness of 2⁻¹⁰⁰ costs 100 bits.
        assert_encloses(
            workspace, limbs.advance(point, from_floats(-np.ones((1, 1)), -100).blurred(-200)), -90
        )


def test_the_reach_bounds_every_column(mild):
    with Balls(128) as balls:
        dual = Workspace(mild).arrays(balls).dual
        longest = abs(dual.entries.astype(float)).sum(axis=0).max()
        assert longest <= 2**dual.limb_reach < 16 * longest
