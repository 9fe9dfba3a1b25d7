"""The real programs on many settings. Each test is skipped unless its program is on the PATH."""

import numpy as np
import programs
import pytest
from mock_runs import judged
from programs import mock

from refmem.report.run import audit_run

SYMMETRIC = {"kernel": "fermionic-symmetric"}
# The mock data, the settings, and words that the findings must have.
ALF = {
    "P": ({"kernel": "fermionic"}, {}, "Left out"),
    "PP": ({"kernel": "fermionic"}, {"channel": "PP"}, "tanh"),
    "P_PH": (SYMMETRIC, {"channel": "P_PH"}, "Ignored: Om_st"),
    "PH": (SYMMETRIC, {"channel": "PH", "Om_st": 0}, "1 + exp"),
    "PH_C": (SYMMETRIC, {"channel": "ph_c", "Om_st": 0}, "tanh"),
    "T0": ({"kernel": "laplace"}, {"channel": "T0", "Om_st": "-0.5d0"}, ""),
    "covariance": ({"kernel": "fermionic", "correlation": 0.6}, {}, ""),
    "unused covariance": ({"kernel": "fermionic", "correlation": 0.6}, {"N_cov": 0}, "holds a covariance"),
    "tolerance": ({"kernel": "fermionic"}, {"Tolerance": 0.04, "Ndis": 77}, "Left out"),
    "cold": ({"kernel": "fermionic", "beta": 100, "rows": 101}, {"Om_st": -8, "Om_en": 8}, ""),
}

TIME = {"kernel": "fermionic", "scale": -1}
FREQUENCY = {"DATASPACE": "frequency"}
MIRRORED = FREQUENCY | {"PARTICLE_HOLE_SYMMETRY": True}
HALF = {"OMEGA_MIN": 0}
ALPS = {
    "time": (TIME, {}, "Not the fit"),
    "bosonic": ({"kernel": "bosonic", "scale": 0.5}, {"KERNEL": "bosonic"} | HALF, "maxspec_bose"),
    "tzero": ({"kernel": "laplace", "scale": -1}, {"KERNEL": "TZero"} | HALF, ""),
    "legendre": ({"kernel": "legendre", "scale": -1}, {"DATASPACE": "legendre"}, ""),
    "bosonic legendre": (
        {"kernel": "legendre", "scale": -1},
        {"DATASPACE": "legendre", "KERNEL": "bosonic"},
        "Ignored: KERNEL",
    ),
    "frequency": ({"kernel": "fermionic-matsubara"}, FREQUENCY, ""),
    "bosonic frequency": ({"kernel": "bosonic-matsubara-plus"}, FREQUENCY | {"KERNEL": "bosonic"}, ""),
    "anomalous": ({"kernel": "anomalous-matsubara"}, FREQUENCY | {"KERNEL": "anomalous"}, ""),
    "mirrored": ({"kernel": "fermionic-matsubara-im"}, MIRRORED, ""),
    "mirrored bosonic": ({"kernel": "bosonic-matsubara"}, MIRRORED | {"KERNEL": "bosonic"}, ""),
    "mirrored anomalous": (
        {"kernel": "anomalous-matsubara-symmetric"},
        MIRRORED | {"KERNEL": "anomalous"},
        "",
    ),
    "mirrored time": (TIME, {"PARTICLE_HOLE_SYMMETRY": True, "nfreq": 3}, "Ignored: nfreq"),
    "covariance": (TIME | {"correlation": 0.6}, {}, "eigenbasis"),
    "cut covariance": (TIME | {"correlation": 0.6}, {"CM_EIGENVALUE_CUTOFF": 3e-7}, "directions"),
    "complex covariance": ({"kernel": "fermionic-matsubara", "correlation": 0.5}, FREQUENCY, ""),
    "norm": (TIME | {"scale": -3}, {"NORM": 3, "SELF": True}, ""),
    "negative norm": (TIME | {"scale": 1}, {"NORM": -1}, ""),
    "fewer rows": (TIME, {"NDAT": 15, "BASENAME": "other"}, "Left out"),
    "no text": (TIME, {"TEXT_OUTPUT": False}, ""),
    "linear": (TIME, {"FREQUENCY_GRID": "linear", "OMEGA_MIN": -4}, ""),
    "quadratic": (TIME, {"FREQUENCY_GRID": "Quadratic", "SPREAD": 7}, ""),
    "log": (TIME, {"FREQUENCY_GRID": "log", "LOG_MIN": 0.002}, ""),
    "half lorentzian": (
        {"kernel": "laplace", "scale": -1},
        {"KERNEL": "tzero", "FREQUENCY_GRID": "half lorentzian", "CUT": 0.05} | HALF,
        "",
    ),
}
SHAPES = {"SIGMA": 2, "SHIFT": -0.5, "SIGMA1": 1, "SIGMA2": 2, "SHIFT1": -1, "SHIFT2": 2, "NORM1": 0.3}
SHAPES |= {"GAMMA": 2, "GAMMA1": 1, "GAMMA2": 3, "BOSE_NORM": 0.7, "LAMBDA": 1.5}
for name in (
    *(f"{kind}{peak}" for kind in ("", "shifted ", "double ") for peak in ("gaussian", "lorentzian")),
    *("two gaussians", "TwoLorentzians", "general double gaussian"),
):
    ALPS[name] = TIME, SHAPES | {"DEFAULT_MODEL": name}, ""
for name in ("linear rise exp decay", "QuadraticRiseExpDecay"):
    ALPS[name] = ALPS["tzero"][0], ALPS["tzero"][1] | SHAPES | {"DEFAULT_MODEL": name}, ""
SMALL = {"NFREQ": 60, "N_ALPHA": 14, "OMEGA_MAX": 6, "ALPHA_MAX": 100, "CUT": 0.1}


def needs(code):
    return pytest.mark.skipif(
        not programs.is_installed(code), reason=f"{programs.PROGRAMS[code]} is not on PATH"
    )


@needs("alf")
@pytest.mark.parametrize("case", ALF)
def test_alf(tmp_path, case):
    data, settings, words = ALF[case]
    found = judged(programs.alf(tmp_path, mock(**data), **settings), words=words)
    assert found["error"] < 1e-11 and found["alpha_error"] < 0.01
    assert "one step too low" in " ".join(found["findings"])


@needs("alf")
@pytest.mark.parametrize("case", ["P", "PP", "PH", "PH_C", "T0"])
@pytest.mark.parametrize("form", ["{} {}\n", "X {} 0 {}\n"])
def test_alf_with_a_default_model(tmp_path, case, form):
    data, settings, _ = ALF[case]
    (tmp_path / "Default").write_text("".join(form.format(k, 1 / (1 + (k / 50) ** 2)) for k in range(100)))
    assert (
        judged(programs.alf(tmp_path, mock(**data), **settings), words="column of Default")["error"] < 1e-11
    )


@needs("alps")
@pytest.mark.parametrize("case", ALPS)
def test_alps(tmp_path, case):
    data, settings, words = ALPS[case]
    found = judged(programs.alps(tmp_path, mock(**data), **SMALL | settings), words=words)
    # Its search stops at a relative gradient of 1e-2.
    assert max(found["error"], *found["other_errors"].values()) < 0.01 and found["alpha_error"] == 0


@needs("alps")
def test_alps_with_several_models_and_the_data_among_its_parameters(tmp_path):
    p = mock(**TIME)
    columns = {"TAU": p.x, "X": p.data, "SIGMA": p.error}
    listed = {f"{key}_{row}": value for key, column in columns.items() for row, value in enumerate(column)}
    np.savetxt(tmp_path / "model.dat", [[-7, 1], [0, 3], [7, 0.5]])
    programs.alps(tmp_path, p, **SMALL, **listed, DATA="", MODEL_RUNS=1, RUN_0="model.dat")
    assert judged(tmp_path)["error"] < 0.01
    programs.alps(tmp_path, p, **SMALL, MODEL_RUNS=2, RUN_0="flat", RUN_1="model.dat")
    with pytest.raises(ValueError, match=r"--select: in\.out\.flat, in\.out\.model\.dat"):
        audit_run(tmp_path)
    assert max(judged(tmp_path, select=f"in.out.{name}")["error"] for name in ("flat", "model.dat")) < 0.01


@needs("alps")
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_alps_with_data_in_hdf5(tmp_path, correlation):
    h5py = pytest.importorskip("h5py")
    p = mock("fermionic-matsubara-im", correlation=correlation)
    with h5py.File(tmp_path / "g.h5", "w") as file:
        file.update(Data=p.data, Error=p.error, Covariance=np.ravel(p.covariance if correlation else 0))
    programs.alps(tmp_path, p, **SMALL, **MIRRORED, DATA="g.h5", DATA_IN_HDF5=True)
    assert judged(tmp_path)["error"] < 0.01


FERMI = {"kernel": "fermionic"}
MATSUBARA = {"kernel": "fermionic-matsubara"}
ON_FREQUENCIES = {"grid": "ffreq"}
BSYMM = {"ktype": "bsymm", "wmin": 0.0}
ACFLOW = {
    "ftime": (FERMI, {"exclude": [[0.0, 0.5]]}, "Ignored: exclude"),
    "fpart": (FERMI, {"grid": "fpart", "ngrid": 17, "method": "historic", "mesh": "tangent"}, "Left out"),
    "ffreq": (MATSUBARA, ON_FREQUENCIES | {"method": "classic", "mesh": "lorentz", "pmesh": [0.1]}, ""),
    "btime": ({"kernel": "bosonic-full"}, {"ktype": "boson", "grid": "btime", "mtype": "gauss"}, ""),
    "bfreq": (
        {"kernel": "bosonic-matsubara-full"},
        {"ktype": "boson", "grid": "bfreq", "mtype": "lorentz"},
        "",
    ),
    "symmetric btime": (
        {"kernel": "bosonic"},
        BSYMM | {"grid": "btime", "mesh": "halflorentz", "pmesh": [0.1], "wmin": 1.0},
        "Ignored: wmin",
    ),
    "symmetric bfreq": (
        {"kernel": "bosonic-matsubara", "scale": -2},
        BSYMM | {"grid": "bfreq", "blur": 0.17},
        "",
    ),
    "bryan": (
        FERMI,
        {"method": "bryan", "alpha": 1e4, "ratio": 2.0, "mtype": "1gauss", "pmodel": [3.0, 0.5]},
        "",
    ),
    "br": (FERMI, {"stype": "br", "method": "classic", "mtype": "2lorentz", "pmodel": [1.0, -1.0, 1.5]}, ""),
    "offdiag": (MATSUBARA | {"weight": -0.45}, ON_FREQUENCIES | {"offdiag": True, "method": "classic"}, ""),
    "br offdiag": (
        MATSUBARA | {"weight": -0.45},
        ON_FREQUENCIES | {"offdiag": True, "stype": "br", "method": "classic"},
        "",
    ),
    "preblur": (MATSUBARA, ON_FREQUENCIES | {"blur": 0.3, "mesh": "tangent", "pmesh": [2.5]}, ""),
    "blur in time": (FERMI, {"blur": 0.3, "mtype": "2gauss", "pmodel": [3.0, 1.0]}, "Broadened"),
    "model file": (FERMI, {"mtype": "file"}, ""),
}


@needs("acflow")
@pytest.mark.parametrize("case", ACFLOW)
def test_acflow(tmp_path, case):
    data, settings, words = ACFLOW[case]
    omega = np.linspace(-5, 5, 61)
    np.savetxt(tmp_path / "model.inp", np.transpose([omega, 1 / (4 + omega**2)]))
    found = judged(programs.acflow(tmp_path, mock(**data), nmesh=61, **settings), words=words)
    assert found["error"] < 1e-5 and (found["alpha_error"] or 0) < 1e-3


PRECISE = {"rows": 80, "noise": "1e-5"}
FERMIONS, BOSONS = MATSUBARA | PRECISE, {"kernel": "bosonic-matsubara-full"} | PRECISE
EVEN_BOSONS = {"kernel": "bosonic-matsubara", "scale": 2} | PRECISE
EVEN = {"bosonic": "yes", "imaginary": 0}
IN_TIME = {"rows": 201, "noise": "1e-6", "kernel": "fermionic", "scale": -1}
OMEGAMAXENT = {
    "fermions": (FERMIONS, {}, "Left out"),
    "given moments": (FERMIONS, {"first": 0.375, "second": 1.888, "first_error": 0.01, "cutoff": 8}, ""),
    "one given moment": (
        FERMIONS,
        {"first": 0.375, "evaluate": "yes", "suffix": "b", "directory": "out"},
        "",
    ),
    "no moments": (FERMIONS, {"moments": -1, "uneven": "yes"}, ""),
    "norm alone": (FERMIONS | {"scale": 2}, {"moments": 0, "norm": 2, "temperature": 0.1}, ""),
    "covariance": (FERMIONS | {"correlation": 0.5}, {}, ""),
    "no errors": (FERMIONS, {"errors": ""}, "Assumed"),
    "bosons": (BOSONS, {"bosonic": "yes"}, ""),
    "even bosons": (EVEN_BOSONS, EVEN, ""),
    "time": (IN_TIME, {"time": "yes"}, "Not recorded: the errors"),
    "time with moments": (IN_TIME, {"time": "yes", "first": 0.375, "second": 1.888}, "Transformed"),
    "bosons in time": (
        IN_TIME | {"kernel": "bosonic-full"},
        {"time": "yes", "bosonic": "yes"},
        "Transformed",
    ),
    "even bosons in time": (IN_TIME | {"kernel": "bosonic"}, {"time": "yes"} | EVEN, "Transformed"),
}


@needs("omegamaxent")
@pytest.mark.parametrize("case", OMEGAMAXENT)
def test_omegamaxent(tmp_path, case):
    data, settings, words = OMEGAMAXENT[case]
    found = judged(programs.omegamaxent(tmp_path, mock(**data), step=0.08, **settings), words=words)
    # Its fit of circles may stop early, and then it picks a neighbour on its mesh.
    assert found["error"] < 1e-5 and (found["alpha_error"] or 0) < 0.5
