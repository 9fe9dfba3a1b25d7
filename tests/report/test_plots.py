import numpy as np
import pytest

import refmem
from refmem import Data, Kernel


@pytest.fixture(scope="module")
def problem():
    data = Data(["0.5", 1, 2], ["0.52", "0.3", "0.13"], "0.01")
    return refmem.Problem("laplace", refmem.Range(0, 4, 9), data, alpha=2, digits=20)


def test_a_spectrum_is_drawn_with_its_model_residuals_and_alpha_curve(problem):
    result = refmem.solve(problem)
    spectrum, residuals, alpha = refmem.plot(result).axes
    assert np.array_equal([line.get_ydata() for line in spectrum.lines], [result.rho, result.model])
    assert np.array_equal(residuals.lines[0].get_ydata(), result.residuals)
    curve, point = (line.get_xydata() for line in alpha.lines[:2])
    assert 10 ** point[0] == pytest.approx([2, float(result.chi2)])
    assert np.interp(point[0, 0], *curve.T) == pytest.approx(point[0, 1], abs=0.2)


@pytest.mark.parametrize(
    ("function", "changes"),
    [
        ("solve", {"data": None}),
        ("solve", {"data": None, "model": "1e400*(1 + omega)"}),
        ("svd", {"kernel": Kernel("laplace", scale="1e-900"), "data": Data([1])}),
    ],
)
def test_extreme_results_can_be_drawn(problem, tmp_path, function, changes):
    refmem.plot(getattr(refmem, function)(problem.replace(**changes)), tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_a_picture_never_lands_in_a_result_folder(problem, tmp_path):
    basis = refmem.svd(problem)
    refmem.save(basis, tmp_path / "case")
    with pytest.raises(refmem.InputError, match="stray file"):
        refmem.plot(basis, tmp_path / "case/a.png")
