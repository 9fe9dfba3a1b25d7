"""`refmem init` writes what the file or the user settles, and asks for the rest."""

import shlex
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import trapezoid

import refmem
from refmem.arithmetic import DOUBLE
from refmem.cli import main
from refmem.numerics.kernel import operator_at
from refmem.problem.kernels import KERNELS

OMEGA = np.linspace(-6, 6, 241)
RHO = np.exp(-((OMEGA - 1) ** 2) / 0.5) + 0.5 * np.exp(-((OMEGA + 1.5) ** 2) / 0.5)
RHO /= RHO.sum()
TAU, ODD, EVEN = np.linspace(0, 10, 21), (2 * np.arange(24) + 1) * np.pi / 10, 2 * np.arange(24) * np.pi / 10
TIMES = np.arange(16)


def green(tau):
    return np.exp(-tau[:, None] * OMEGA - np.logaddexp(0, -10 * OMEGA)) @ RHO


def matsubara(x, shift=0):
    return (1 / (1j * x[:, None] - OMEGA - shift)) @ RHO


def table(*columns):
    return np.column_stack(np.broadcast_arrays(*columns))


def noisy(values, count, size=1e-3):
    return values + size * np.random.default_rng(1).normal(size=(count, len(values)))


G, GW, OTHER = green(TAU), matsubara(ODD), matsubara(ODD, -0.7)
LOW = 0.5 / (1j * ODD / 100 - 0.02) + 0.5 / (1j * ODD / 100 - 4)  # ends far below its second pole
CHI = (OMEGA**2 / (OMEGA**2 + EVEN[:, None] ** 2 + 1e-300)) @ RHO * 3
COSH = sum(weight * np.cosh(mass * (TIMES - 8)) for mass, weight in ((0.3, 0.1), (0.8, 0.001)))


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """The problem that `init` starts for a table, or else its message."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REFMEM_TRACEBACK", "1")

    def run(content, options="", header="", name="g.dat"):
        if content is not None:
            np.savetxt(name, content, "%.9g", header=header, comments="")
        Path("work/p.toml").unlink(missing_ok=True)
        if main(["init", name, "-o", "work/p.toml", *shlex.split(options)]) == 0:
            return refmem.load("work/p.toml")
        assert not Path("work/p.toml").exists()
        return capsys.readouterr().err

    return run


def values(problem):
    return np.array(problem.data.value, dtype=float)


def assert_finds_the_spectrum(problem):
    result = refmem.solve(problem.replace(digits=5))
    omega, rho = result.omega.float64, result.rho.float64
    assert trapezoid(rho, omega) == pytest.approx(1, abs=0.02)
    assert trapezoid(rho * omega, omega) == pytest.approx(RHO @ OMEGA, abs=0.05)
    assert omega[rho.argmax()] == pytest.approx(1, abs=0.25)
    assert result.notes == ()


@pytest.mark.parametrize(
    ("content", "options", "header"),
    [
        (table(TAU, G, 1e-4), "", ""),
        (table(TAU, -G, 1e-4 * (TAU > 0)), "", "21"),
        (table(TAU, 1e-4, G), "", "# tau err G"),
        (table(TAU, G, 1e-4).T, "", ""),
        (table(np.arange(21), TAU, G, 1e-4), "", ""),
        (table(TAU, G), "--error 1e-4", "21 10"),
        (table(TAU, G, G[::-1]), "--error 1e-4", ""),
        (table(TAU / 10, G, 1e-4), "", "#beta=10.0"),
        (table(TAU / 10, G, 1e-4), "--beta 10", ""),
        (table(np.arange(21), G, 1e-4), "--beta 10 --x-unit 1/2", ""),
        (G, "--beta 10 --error 1e-4", ""),
        (table(ODD, GW.real, GW.imag), "--error 1e-4", ""),
        (table(ODD, GW.real + 2.5, GW.imag), "--error 1e-4", ""),
        (table(ODD, GW.real, 1e-4, GW.imag, 1e-4), "", ""),
        (table(ODD, GW.real, GW.imag, 1e-4, 1e-4), "", ""),
        (table(ODD, GW.real, GW.imag, OTHER.real, OTHER.imag), "--error 1e-4", ""),
        (table(ODD, OTHER.real, OTHER.imag, GW.real, GW.imag), "--error 1e-4 --columns x,-,-,re,im", ""),
        (np.r_[table(-ODD, GW.real, -GW.imag)[::-1], table(ODD, GW.real, GW.imag)], "--error 1e-4", ""),
        (table(np.arange(24), GW.real, GW.imag), "--kernel fermionic-matsubara --beta 10 --error 1e-4", ""),
        (
            np.r_[table(1, ODD, OTHER.real, OTHER.imag), table(2, ODD, GW.real, GW.imag)],
            "--error 1e-4 --block 2",
            "",
        ),
        (table(ODD, -GW.real, -GW.imag), "--error 1e-4 --scale -1", ""),
        (table(ODD, GW.real, -GW.imag), "--error 1e-4 --x-unit -1", ""),
        (noisy(G, 80), "--beta 10", ""),
        (np.c_[TAU, noisy(G, 80).T], "--sample-layout columns", ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_problem_gives_the_spectrum_that_made_the_data(init, content, options, header):
    assert_finds_the_spectrum(init(content, options, header))


@pytest.mark.parametrize(
    ("content", "options", "named"),
    [
        (table(TAU, G), "", "--error"),
        (table(TAU, 2 * G), "", "--error --kernel --beta"),
        (table(TAU, 2 * G, 1e-4), "--kernel fermionic", "--beta"),
        (table(TAU / 10, G, 1e-4), "", "--beta"),
        (table(TAU, G + G[::-1], 1e-4), "", "--kernel"),
        (table(TIMES, np.exp(-TIMES), 1e-4), "", "--kernel"),
        (table(TIMES, (green(TIMES * 10 / 16) + green(10 - TIMES * 10 / 16)) / 2, 1e-4), "", "--kernel"),
        (table(TAU, 1e-4, G), "", "--columns"),
        (table(TAU, G, 1e-4 * (np.arange(21) % 2)), "", "--min-error"),
        (table(ODD, GW.real, OTHER.real, GW.imag, OTHER.imag), "--error 1e-4", "--columns"),
        (
            table(np.arange(1, 25), GW.real, GW.imag),
            "--kernel fermionic-matsubara --beta 10 --error 1",
            "--columns",
        ),
        (np.tile(table(TAU, G), (2, 1)), "", "--block --sample-layout --error"),
        (np.c_[TAU, noisy(G, 30).T], "", "--columns --sample-layout"),
        (table(ODD, GW.real, GW.imag), "--error 1e-4 --beta 30", "β.=.10,.not.30"),
        (table(ODD, GW.real, GW.imag), "--error 1e-4 --kernel fermionic", "--kernel.fermionic-matsubara"),
        (table(TAU, G, 1e-4), "--kernel fermionic-matsubara", "point.at.zero"),
        (table(ODD / 100, LOW.real + 2, LOW.imag), "--error 1e-6", "--subtract"),
        (table(ODD, GW.real, -GW.imag), "--error 1e-4", "--scale.-1 --x-unit.-1"),
        (table(TAU, G, 1e-4), "--scale -1", "opposite.sign"),
        (table(TAU, G, 1e-4), "--beta 12", "β.=.10"),
        (table(TIMES, COSH, 1e-4), "--beta 15", "β.=.16"),
        (table(TAU, G * np.cos(3 * TAU), 1e-4), "--kernel fermionic --beta 10", "no.positive.spectrum"),
        (table(TAU, G), "--error errors.dat", "names.no.file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_open_or_contradicted_stops_the_run(init, content, options, named):
    message = init(content, options).replace(" ", ".")
    assert [word for word in named.split() if word not in message] == []


def test_times_that_stop_short_of_beta_do_not_settle_it(init):
    tau = np.arange(1000) / 100
    assert "--beta" in init(table(tau, green(tau), 3e-3), "--kernel fermionic")


def test_the_imaginary_part_alone(init):
    problem = init(table(ODD, GW.imag, 1e-4))
    assert (problem.kernel.type, problem.kernel.beta) == ("fermionic-matsubara-im", 10)
    assert values(problem) == pytest.approx(GW.imag)


def test_errors_that_outgrow_the_values_are_still_errors(init):
    errors = 1e-3 * (1 + np.arange(24) ** 2)
    problem = init(table(ODD, GW.real, GW.imag, errors))
    assert np.array(problem.data.error, dtype=float) == pytest.approx(np.tile(errors, 2))


def test_weight_beyond_the_last_frequency_is_not_taken_for_a_constant(init):
    problem = init(table(ODD / 100, LOW.real, LOW.imag), "--error 1e-6")
    assert values(problem)[:24] == pytest.approx(LOW.real) and problem.omega.values[-1] > 4


def test_bosonic_frequencies(init):
    problem = init(table(EVEN, CHI, 1e-4, 1e-6 * np.cos(np.arange(24)), 1e-6))
    assert (problem.kernel.type, problem.kernel.beta, problem.omega.values[0]) == ("bosonic-matsubara", 10, 0)
    assert (problem.model.norm, set(problem.data.error)) == (3, {F(1, 10**4)})


@pytest.mark.parametrize("unit", [0.01, 300])
def test_the_window_follows_the_units(init, unit):
    problem = init(table(TAU / unit, G, 1e-4))
    assert 3 * unit <= problem.omega.values[-1] <= 10 * unit


def test_a_lattice_correlator_in_every_layout(init):
    assert init(table(TIMES, COSH, 1e-4)).kernel == refmem.Kernel("cosh", 16)
    samples = noisy(COSH, 40).round(6)
    rows = init(samples)
    assert rows.kernel == refmem.Kernel("cosh", 16) and values(rows) == pytest.approx(samples.mean(axis=0))
    assert init(samples.T).data == rows.data
    long = init(table(np.tile(TIMES, 40), samples.ravel()), header="40 16").data
    assert (long.value, long.covariance) == (rows.data.value, rows.data.covariance)


def test_resampled_samples_show_by_their_chi2(init):
    samples = noisy(COSH, 40)
    jackknife = (samples.sum(axis=0) - samples) / 39
    assert "--resampling" in init(jackknife)
    found = np.array(init(jackknife, "--resampling jackknife").data.covariance, dtype=float)
    assert found == pytest.approx(np.cov(samples.T) / 40, abs=1e-11)


def test_few_or_symmetrised_samples_are_solved(init):
    samples = noisy(COSH, 40).round(6)
    for given, points in ((samples[:12], 6), ((samples + np.roll(samples[:, ::-1], 1, axis=1)) / 2, 16)):
        result = refmem.solve(init(given).replace(digits=5))
        assert len(result.fit) == points and abs(result.residuals.float64).max() < 5


def test_a_contact_term_is_asked_about(init):
    times = np.arange(32)
    correlator = np.cosh(0.3 * (times - 16)) * np.where(times == 0, 0.5, 1)
    assert "--range 2 30" in init(table(times, correlator, 1e-4 * correlator))
    assert init(None, "--range 2 30").data.x == tuple(range(2, 31))


@pytest.mark.parametrize("name", [name for name, kind in KERNELS.items() if not kind.given_as])
def test_every_kernel_starts_a_sound_problem(init, name):
    kind = KERNELS[name]
    x = {"matsubara": ODD if kind.is_fermionic else EVEN, "order": np.arange(20)}.get(kind.axis, TAU)
    omega = np.linspace(0.2, 3, 57) if kind.is_one_sided else OMEGA
    rho = np.exp(-((omega - 1.5) ** 2) / 0.18) if kind.is_one_sided else RHO
    rho = rho / rho.sum()
    exact = operator_at(
        refmem.Kernel(name, 10), DOUBLE, tuple(map(F, x.tolist())), tuple(map(F, omega))
    ).dense()
    parts = noisy(exact @ rho, 1, 1e-5).reshape(-1, len(x))
    result = refmem.solve(init(table(x, *parts, 1e-5), f"--kernel {name} --beta 10").replace(digits=5))
    points, found = result.omega.float64, result.rho.float64
    assert result.problem.kernel.scale == 1 and result.notes == ()
    weights = found * (points[1] - points[0])
    assert weights.sum() == pytest.approx(1, abs=0.2)
    assert weights @ points**2 == pytest.approx(rho @ omega**2, rel=0.05)


def test_a_bosonic_imaginary_part_is_not_passed_over(init):
    chi = (OMEGA / (1j * EVEN[:, None] + OMEGA + 1e-300)) @ RHO
    for header in ("", "# wn ReG ImG"):
        assert "bosonic-matsubara-plus" in init(table(EVEN, chi.real, chi.imag), "--error 1e-4", header)


def test_a_line_of_parameters_is_not_taken_for_a_datum(init):
    assert "--skip 1" in init(table(TAU, G, 1e-4), "--kernel fermionic --beta 10", "10 0.2 0.01")
    assert len(init(None, "--skip 1").data) == 21


def test_errors_from_a_file_with_a_column_of_junk(init):
    np.savetxt("e.dat", table(0 * ODD, 1e-4, 2e-4), "%g")
    problem = init(table(ODD, GW.real, GW.imag), "--error e.dat")
    assert problem.data.error == (F(1, 10**4),) * 24 + (F(2, 10**4),) * 24


def test_errors_that_are_too_small_still_give_an_answer_that_says_so(init):
    tau = np.linspace(0, 10, 101)
    problem = init(table(tau, noisy(green(tau), 1, 4e-4)[0], 1e-4))
    assert "times too small" in refmem.solve(problem.replace(digits=5)).notes[0]


def test_an_array_of_matrices_without_an_axis(init):
    whole = np.r_[GW[::-1].conj(), GW]
    np.save("g.npy", whole[:, None, None] * np.eye(2))
    assert "--component : 0 0" in init(None, name="g.npy")
    problem = init(None, "--component : 1 1 --beta 10 --error 1e-4", name="g.npy")
    assert problem.data.n == tuple(range(24))
    assert_finds_the_spectrum(problem)
