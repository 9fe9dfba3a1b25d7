"""What no spectrum can fit, whatever its sign."""

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Balls
from refmem.arithmetic.convert import to_ball
from refmem.numerics.dual import Dual
from refmem.numerics.repeats import equal_rows
from refmem.proof.infeasible import chi2_of_equal_rows, chi2_of_least_squares
from refmem.solvers.reduced import Reduced

from .workspace import Workspace

_BITS = 256


def chi2_of_repeats(workspace: Workspace) -> arb:
    """A lower bound, from data that differ although the kernel makes them equal."""
    with DOUBLE:
        may_vanish = not (abs(workspace.arrays(DOUBLE).kernel.dense()).max(axis=1) > 0).all()
    with Balls(_BITS) as balls:
        return chi2_of_equal_rows(workspace.arrays(balls), equal_rows(workspace.problem), may_vanish)


def signed_chi2_bounds(workspace: Workspace, bits: int) -> tuple[arb, arb]:
    """A proved lower bound for a signed spectrum, and an estimate of its least χ²."""
    count, lower = len(workspace.problem.omega), arb(0)
    with Balls(bits) as balls:
        dual = workspace.arrays(balls).dual
        if (rows := dual.data_rows) > count:
            lower = chi2_of_least_squares(balls, dual.entries[:rows, :count], dual.target[:rows])
    return lower, _least_squares(workspace.dual(bits))


def _least_squares(dual: Dual) -> arb:
    """The fit is damped only where the kernel is too weak for the dual's bits."""
    with dual.arithmetic as arithmetic:
        reduced, one = Reduced(dual), arithmetic.number(1)
        freedom = (one * 2) ** (arithmetic.bits // 2) / np.where(reduced.squares > 0, reduced.squares, one)
        return to_ball(reduced.chi2(reduced.hessian(freedom, one).solve(reduced.dual.target), one)).mid()
