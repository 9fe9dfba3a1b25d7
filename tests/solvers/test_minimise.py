import numpy as np

from refmem.arithmetic import Balls
from refmem.numerics.objectives import Objective
from refmem.solvers.minimise import polish


class Quartic(Objective):
    """x²/2 + x⁴/4, at whose minimum no rounding ever stops Newton's method."""

    def __init__(self, arithmetic):
        self.arithmetic, self.calls = arithmetic, 0

    def gradient(self, point):
        self.calls += 1
        assert self.calls < 100
        return point + point * point * point

    def hessian(self, point):
        return np.array([1 + 2.0**-40 + 3 * point * point])


def test_a_minimum_at_zero_ends_the_polishing():
    with Balls(128) as balls:
        assert abs(polish(Quartic(balls), np.array([0.1]))[0]) < 2.0**-128
