from fractions import Fraction

import pytest

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.convert import to_fraction


def names(**filters):
    return {case.name for case in refmem.select_cases(**filters)}


def test_by_default_seven_inputs_define_a_spectrum():
    for case in refmem.select_cases(kind="spectrum"):
        problem = case.problem()
        assert problem.entropy.is_shannon and not problem.constraints and problem.search.space == "full"
        assert problem.preblur is None
        assert problem.alpha.value is not None and (problem.data is None or problem.data.covariance is None)


def test_filters_narrow_and_widen():
    assert "correlated" not in names(kind="spectrum")
    assert {"correlated", "cold"} <= names(covariance="*")
    assert "cold" not in names(kind="spectrum", covariance=True)
    assert "preblur-triqs" in names(preblur=True) and "cold" not in names(preblur=True)
    assert "svd-ir-10" in names(continuous=True) - names(kind="basis")
    assert "entropy-plus-minus" in names(entropy="*plus-minus")
    assert names(name="correlated") == {"correlated"}
    assert names(name="mild-*", kernel=["laplace", "*-matsubara"]) == {"mild-laplace", "mild-matsubara"}
    assert names(difficulty="hard") & {"cold", "delta-pair"} == {"delta-pair"}


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"kernal": "laplace"}, "did you mean 'kernel'"),
        ({"kernel": ["fermionic", "laplas"]}, "did you mean 'laplace'"),
        ({"name": "cold", "difficulty": "easy"}, "no case passes"),
    ],
)
def test_a_slip_never_selects_nothing_in_silence(filters, message):
    with pytest.raises(refmem.InputError, match=message):
        refmem.select_cases(**filters)


def test_there_are_24_graded_cases_whose_inputs_are_exact_doubles():
    def is_exact(problem):
        with Balls(2000) as balls:
            grids = [
                problem.omega.points(balls),
                problem.omega.quadrature(balls),
                problem.model_values(balls),
            ]
            numbers = [to_fraction(ball) for grid in grids for ball in grid]
        numbers += [*problem.x, *problem.data.value, *problem.data.error, problem.alpha.value]
        return all(isinstance(number, Fraction) and Fraction(float(number)) == number for number in numbers)

    graded = [case for case in refmem.select_cases(kind="spectrum") if "catches" in case.description]
    assert sum(is_exact(case.problem()) for case in graded if case.difficulty) >= 24
