import pytest

from refmem import Data, InputError, Kernel, Problem, Range, Search

GRID = Range(-1, 1, 5)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": Data([1])}, "data need a kernel"),
        ({"kernel": "laplace", "data": Data([1], [1j])}, "kernel is real"),
        ({"kernel": "fermionic-matsubara", "data": Data([1], [1])}, "needs complex data"),
        ({"kernel": "fermionic-matsubara", "data": Data([0, 1])}, "pole at ω = 0 .*give them as n"),
        ({"kernel": "laplace", "data": Data(n=[1])}, "need a Matsubara kernel"),
        ({"kernel": Kernel("thermal", 2), "data": Data([1])}, r"pole at ω = 0 \(grid point 3\)"),
        ({"kernel": Kernel("cosh", 2), "data": Data([0, 3, 1])}, r"row 2: τ = 3 is outside \[0, β = 2\]"),
        ({"kernel": Kernel("cosh", 2), "data": Data(Range(-1, 1, 9))}, "row 1: τ = -1"),
        ({"kernel": Kernel("cosh", "1e400"), "data": Data(["2e400"])}, "is outside"),
        ({"kernel": "laplace", "data": Data([10**6])}, "the kernel grows past"),
        ({"kernel": [[1, 2]], "data": Data([1])}, "has 2 entries but the grid has 5"),
        ({"model": "omega + 0.5"}, r"model: is not positive at ω = -1 \(grid point 1\)"),
        ({"model": "1/omega^2"}, "model: is not a finite real number at ω = 0"),
        ({"model": "beta"}, "beta without kernel.beta"),
        ({"model": "2 + sin(exp(exp(20*omega)))"}, "model: loses too many digits at ω = 0.5"),
        ({"model": [1, 1]}, "has 2 entries but the grid has 5"),
        ({"models": ["1", "omega"]}, "model 2: is not positive"),
        ({"constraints": [("1", 1), ("log(omega)", 0)]}, "constraint 2: is not a finite"),
        ({"constraints": [("exp(1e9*omega)", 0)]}, "constraint 1: grows past"),
        ({"search": Search("svd", 6)}, "at most 5 functions"),
    ],
)
def test_mistakes(fields, message):
    with pytest.raises(InputError, match=message):
        Problem(omega=GRID, **fields)


def test_too_large_a_kernel_is_refused():
    with pytest.raises(InputError, match="past the limit"):
        Problem("laplace", Range(0, 1, 200_000), Data(Range(0, 1, 50_000)))


def test_a_last_tau_that_was_rounded_upwards_is_kept_as_it_is():
    assert str(Problem(Kernel("fermionic", "20/3"), GRID, Data(["6.666667"])).x[0]) == "6666667/1000000"
