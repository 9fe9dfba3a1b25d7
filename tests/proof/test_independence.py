"""Digits and certificates depend on the problem alone: not on a solver, an arithmetic, a worker or a thread."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx
from folders import RECIPES, SMALL, files_of

import refmem
from refmem.arithmetic import Balls, Mpmath
from refmem.files.results import render
from refmem.methods import decomposition, whitening
from refmem.methods.workspace import Workspace
from refmem.solvers import optimum, start


@pytest.mark.parametrize(
    "name",
    ["rule classic", "rule chi2kink", "compact", "cut", "fourier", "svd space", "tied", "extended", "scan"],
)
def test_mpmath_writes_the_same_bytes(name):
    assert render(RECIPES[name](arithmetic="mpmath", certify=True)) == files_of(name)


@pytest.mark.parametrize("name", ["scan", "models"])
def test_an_executor_writes_the_same_bytes(name):
    with ThreadPoolExecutor(2) as executor:
        assert render(RECIPES[name](executor=executor)) == files_of(name)


@pytest.mark.parametrize("name", ["rule historic", "cut", "svd space, cut", "extended"])
def test_a_certificate_that_is_made_later_is_the_same(name):
    assert render(RECIPES[name]()) == files_of(name)


@pytest.mark.parametrize(("arithmetic", "kind"), [("mpmath", Mpmath), ("flint", Balls)])
def test_the_solvers_run_on_the_arithmetic_that_is_named(arithmetic, kind, monkeypatch):
    seen = {}

    def watch(owner, name, arithmetic_of):
        plain, calls = getattr(owner, name), seen.setdefault((owner.__name__, name), set())

        def watched(*given, **options):
            calls.add(type(arithmetic_of(*given)))
            return plain(*given, **options)

        monkeypatch.setattr(owner, name, watched)

    watch(decomposition, "eigen", lambda own, *rest: own)
    watch(whitening, "eigen", lambda own, *rest: own)
    watch(start, "newton", lambda reduced, *rest: reduced.arithmetic)
    watch(optimum.Refinement, "converge", lambda self, dual, *rest: dual.arithmetic)
    solvers = list(seen.values())
    watch(decomposition, "checked_kernel", lambda problem, own: own)
    watch(type(SMALL.kernel.kind), "form", lambda self, at: at.arithmetic)
    RECIPES["tall"].func(SMALL.replace(search=refmem.Search("svd", 4)), arithmetic=arithmetic)
    RECIPES["cut"](arithmetic=arithmetic)
    # Doubles cannot hold these units, so Newton's method needs more from its first step.
    data = refmem.Data([0, 2, 4], ["6.1e399", "2.4e399", "3.9e399"], "1e398")
    refmem.solve(SMALL.replace(data=data, model="1e400/4", alpha="1e-400"), arithmetic=arithmetic)
    assert all(kind in kinds for kinds in seen.values()), seen
    assert all(kinds & {Mpmath, Balls} == {kind} for kinds in solvers), seen


def test_the_prover_takes_only_multipliers_from_the_solver():
    """A workspace that has never solved anything proves the same balls."""
    alpha, used = Fraction(2), Workspace(SMALL)
    guess = used.guess(alpha, 100)
    bare = optimum.Guess(guess.multipliers.copy(), alpha, guess.bits)
    for first, second in zip(
        *(work.prove(bare, alpha).field for work in (used, Workspace(SMALL))), strict=True
    ):
        assert (first.mid(), first.rad()) == (second.mid(), second.rad())


def test_a_solver_that_solves_another_problem_gets_nothing_proved(monkeypatch):
    """It converges, and all that it has computed says so."""
    other = Workspace(SMALL.replace(data=refmem.Data([0, 2, 4], ["0.61", "0.24", "0.390001"], "0.01")))
    monkeypatch.setattr(Workspace, "dual", lambda self, bits, plain=Workspace.dual: plain(other, bits))
    monkeypatch.setattr("refmem.limits.WORKING_BITS", 1000)
    with pytest.raises(refmem.NoAnswer, match="no answer could be proved"):
        refmem.solve(SMALL)


@pytest.mark.parametrize("method", [refmem.solve, refmem.svd])
def test_text_is_right_while_another_thread_has_flint_at_30_bits(method):
    problem = SMALL.replace(digits=60)
    expected = {name: (table.text, table.float64) for name, table in method(problem).arrays.items()}
    results, done, before = [method(problem) for _ in range(5)], threading.Event(), ctx.prec

    def interfere():
        while not done.is_set():
            ctx.prec = 30

    thread, interval = threading.Thread(target=interfere), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    ctx.prec = 30
    thread.start()
    try:
        read = [(name, (t.text, t.float64)) for result in results for name, t in result.arrays.items()]
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)
        ctx.prec = before
    assert all(np.array_equal(found, expected[name]) for name, found in read)
