import numpy as np
import pytest

import refmem

X = (2 * np.arange(20) + 1) * np.pi / 10
GREEN = 0.5 / (1j * X - 1) + 0.5 / (1j * X + 2)
NOISE = np.random.default_rng(0).normal(size=(20, 2)) @ [1, 1j]


def notes(values, reach=5, alpha=1):
    data = refmem.Data(X, values, 1e-3)
    problem = refmem.Problem("fermionic-matsubara", refmem.Range(-5, reach, 51), data, alpha=alpha, digits=5)
    return " ".join(refmem.solve(problem).notes)


@pytest.mark.parametrize(
    ("values", "alpha", "cause"),
    [
        (GREEN + 2, 1, "data.subtract"),
        (GREEN + 1e-2 * NOISE, 1, "times too small"),
        (GREEN + 0.05 * (np.arange(20) == 12), 1, "datum 13"),
        (GREEN, 1e6, "α is too large"),
        (0.7 / (1j * X) + 0.3 / (1j * X - 6), 1, "move omega.max"),
        (0.7 / (1j * X) + 0.3 / (1j * X + 6), 1, "move omega.min"),
    ],
)
def test_the_cause_is_named(values, alpha, cause):
    assert cause in notes(values, alpha=alpha)


def test_a_gentle_rise_to_the_end_is_noted_too():
    data = refmem.Data(5 * X, (1 / (5j * X - 5)).imag, 1e-2)
    problem = refmem.Problem("fermionic-matsubara-im", refmem.Range(-5, 5, 101), data, alpha=30, digits=5)
    assert "still rising" in refmem.solve(problem).notes[0]


def test_a_sound_result_has_no_note():
    assert notes(GREEN + 1e-3 * NOISE) == ""
    assert notes(0.7 / (1j * X) + 0.3 / (1j * X - 6), reach=7.5) == ""


def test_a_peak_at_zero_is_not_cut_off_where_spectra_begin_there():
    x = np.arange(1.0, 20)
    data = refmem.Data(x, 1 / (x + 1), 1e-3)
    assert (
        refmem.solve(refmem.Problem("laplace", refmem.Range(0, 10, 101), data, alpha=1, digits=5)).notes == ()
    )
