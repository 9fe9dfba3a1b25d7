"""The checker's plain formulas as mpmath numbers, for tests that hold refmem to mpmath's own routines."""

import tomllib

import mpmath as mp
from flint import arb, ctx

from refmem.checker import formulas
from refmem.checker.problem import Problem
from refmem.files.problem_writer import problem_text
from refmem.problem.numbers import spell

KERNELS = list(formulas.KERNELS)


def _numbers(compute):
    with ctx.workprec(2 * mp.mp.prec + 100):
        return [mp.mpf(tuple(map(int, arb(ball).mid().man_exp()))) for ball in compute()]


def _read(problem):
    return Problem(tomllib.loads(problem_text(problem), parse_float=str))


def number(exact):
    return _numbers(lambda: [formulas.number(spell(exact))])[0]


def grid(problem):
    """ω, w and m."""
    return [
        _numbers(lambda name=name: getattr(_read(problem), name)) for name in ("omega", "weights", "model")
    ]


def kernel(problem):
    """K as a list of rows, real parts first."""
    entries, count = _numbers(lambda: _read(problem).kernel.entries()), len(problem.omega)
    return [entries[start : start + count] for start in range(0, len(entries), count)]
