from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import workloads
from flint import arb

import refmem
from refmem.arithmetic import DOUBLE, Balls
from refmem.methods.workspace import Workspace
from refmem.solvers import Stalled
from refmem.solvers.interior import candidates, cold_start
from refmem.solvers.linear import InLimbs, factorise
from refmem.solvers.newton import newton
from refmem.solvers.quick_start import quick_start
from refmem.solvers.reduced import Reduced
from refmem.solvers.rounded import Rounded


@pytest.mark.parametrize("field", [5000, 10**18])
def test_crawling_down_from_a_huge_field_is_not_convergence(field):
    problem = refmem.Problem([[1, 1]], [0, 1], refmem.Data([0], [1], 1), alpha=1)
    with Balls(256) as balls:
        reduced = Reduced(Workspace(problem).dual(256))
        assert abs(newton(reduced, balls.array([1]), balls.number(1), 8).field[0]) < 1e-9
        with pytest.raises(Stalled):
            newton(reduced, balls.array([field]), balls.number(1), 8)


@pytest.mark.parametrize("constraints", [[], [("1", 1)]])
def test_the_quick_start_ends_where_the_interior_point_method_does(mild, constraints):
    with DOUBLE:
        reduced = Reduced(Workspace(mild.replace(constraints=constraints)).dual(53))
        quick, is_final = quick_start(reduced, np.zeros(len(reduced.dual.target)), 10.0)
        slow = newton(reduced, next(candidates(reduced, 10.0, cold_start(reduced, 10.0))), 10.0, 8)
    assert is_final == (not constraints)
    np.testing.assert_allclose(reduced.dual.evaluate(quick).masses, slow.masses, rtol=1e-8)


def test_the_quick_start_gives_up_on_constraints_that_cannot_be_met(mild):
    with DOUBLE:
        reduced = Reduced(Workspace(mild.replace(constraints=[("1", -1)])).dual(53))
        assert quick_start(reduced, np.zeros(len(reduced.dual.target)), 10.0) is None


@pytest.mark.parametrize("rough", [False, True])
def test_a_hessian_from_limbs_solves_as_one_from_balls(rough):
    """The columns span 30 decades, and the curvature makes up for that."""
    problem = workloads.two_peaks(10, 120, "laplace", constraints=[("1", 1)])
    problem = problem.replace(omega=refmem.Grid(refmem.Range(-7, 5, 120)))
    with Balls(256) as balls:
        reduced = Reduced(Workspace(problem).dual(256))
        curvature, alpha, vector = 10**12 / reduced.squares, balls.number(3), balls.array(np.arange(1, 12))
        found = InLimbs(reduced.matrix, 10, reduced.lengths).factorise(curvature, alpha, rough).solve(vector)
        expected = factorise(reduced.matrix, curvature, alpha, 10).solve(vector)
        assert balls.norm(found - expected) < balls.norm(expected) * (1e-9 if rough else 1e-50)


@pytest.mark.parametrize("constraints", [[], [("1", 1)]])
@pytest.mark.parametrize("entropy", ["shannon", "gk", refmem.Entropy("renyi", 2)], ids=str)
def test_doubles_along_the_grid_reach_an_optimum_that_doubles_alone_cannot(entropy, constraints):
    """At this α, the terms of the field are 1e20 times their sum."""
    problem = workloads.two_peaks(10, 120, entropy=entropy, constraints=constraints, alpha="1e-20", digits=17)
    with DOUBLE, Balls(512) as balls:
        whole, alpha = Reduced(Workspace(problem).dual(512)), balls.number(1e-20)
        rounded, start = Rounded(whole), cold_start(whole, alpha)
        start = replace(start, masses=start.masses.astype(float), slack=start.slack.astype(float))
        for offer in candidates(rounded, alpha, start):
            with suppress(Stalled):
                masses = newton(rounded, offer, alpha, 8).masses
                break
        rho = masses / rounded.dual.measure * problem.model_values(DOUBLE)
    expected = refmem.solve(problem).rho.float64
    np.testing.assert_allclose(rho, expected, atol=1e-9 * expected.max(), rtol=0)


@pytest.mark.parametrize("entropy", ["plus-minus", "br-plus-minus"])
def test_a_signed_spectrum_far_above_its_model_takes_few_steps(entropy, monkeypatch):
    problem = workloads.two_peaks(24, 120, entropy=entropy, alpha="1e-12")
    steps, hessian = [], Reduced.hessian
    monkeypatch.setattr(Reduced, "hessian", lambda *own, **keys: steps.append(0) or hessian(*own, **keys))
    workspace = Workspace(problem)
    rough = workspace.optimiser.rough(arb("1e-12"))
    assert rough.reduced.columns_cancel and rough.point.masses.sum() > 1e4 and len(steps) < 50


def test_columns_of_one_sign_do_not_cancel(mild):
    with DOUBLE:
        assert not Reduced(Workspace(mild).dual(53)).columns_cancel
