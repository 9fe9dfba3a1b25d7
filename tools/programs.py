"""Other codes' programs, run as their users run them: each function writes the input into a folder and runs there.

They take `refmem.Inputs` for the data alone. The grid, the model and α are the code's, from its `settings`.
"""

import json
import os
import re
import shutil
import subprocess

import numpy as np

import refmem
from refmem.methods.inputs import float_inputs

PROGRAMS = {"alf": "Max_SAC.out", "alps": "maxent", "acflow": "acrun.jl", "omegamaxent": "OmegaMaxEnt"}
SECONDS = 600


def mock(kernel, scale=1, rows=21, beta=10, noise="1e-3", correlation=0, weight=0.55, seed=1):
    """Two peaks, on the whole axis or on its upper half as the kernel has it."""
    given = refmem.Kernel(kernel, beta, scale)
    is_half = given.kind.is_one_sided or kernel == "laplace"
    if "matsubara" in kernel:
        points = refmem.Data(n=range(rows))
    else:
        points = refmem.Data(range(rows) if "legendre" in kernel else refmem.Range(0, beta, rows))
    omega = refmem.Range("0.01" if is_half else -6, 6, 300)
    p = float_inputs(refmem.Problem(given, omega, points))
    peaks = ((0.4 if is_half else -1, 0.5, 0.45), (1.5, 0.4, weight))
    rho = sum(area * np.exp(-(((p.omega - at) / width) ** 2) / 2) / width for at, width, area in peaks)
    exact = p.kernel @ (p.weights * rho) / np.sqrt(2 * np.pi)
    index = np.arange(len(exact))
    covariance = float(noise) ** 2 * float(correlation) ** abs(index[:, None] - index)
    value = exact + np.linalg.cholesky(covariance) @ np.random.default_rng(seed).normal(size=len(exact))
    spread = {"covariance": covariance} if correlation else {"error": float(noise) * (1 + index / len(index))}
    data = refmem.Data(points.x, value.round(14), n=points.n, opposite_sign=True, **spread)
    return float_inputs(refmem.Problem(given, omega, data))


def is_installed(code):
    return shutil.which(PROGRAMS[code]) is not None


def _run(code, folder, *arguments):
    with open(folder / "log", "w") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([PROGRAMS[code], *arguments], cwd=folder, env=environment, timeout=SECONDS, **streams)
    return folder


def _parts(inputs):
    """The values and the errors, with a row each for the real and the imaginary part."""
    return inputs.data.reshape(-1, len(inputs.x)), inputs.error.reshape(-1, len(inputs.x))


def _save(path, *columns, **options):
    np.savetxt(path, np.transpose(columns), "%.16g", **options)


def alf(folder, inputs, channel="P", **settings):
    has_covariance = inputs.covariance is not None
    header = f"{len(inputs.x)} 1000 {inputs.beta} 1 {channel}"
    _save(folder / "g_dat", inputs.x, inputs.data, inputs.error, header=header, comments="")
    if has_covariance:
        with open(folder / "g_dat", "a") as file:
            _save(file, inputs.covariance.ravel())
    given = {"N_cov": int(has_covariance), "Om_st": -5, "Om_en": 5, "Ndis": 100, "Tolerance": 0.1} | settings
    errors = f"&VAR_errors\nN_cov = {given.pop('N_cov')}\n/\n"
    method = "".join(f"{key} = {value}\n" for key, value in given.items())
    (folder / "parameters").write_text(
        f"{errors}&VAR_Max_Stoch\n{method}N_alpha = 14\nStochastic = .false.\n/\n"
    )
    return _run("alf", folder)


def alps(folder, inputs, **settings):
    values, errors = _parts(inputs)
    _save(folder / "g.dat", inputs.x, *(row for pair in zip(values, errors, strict=True) for row in pair))
    given = {"BETA": inputs.beta, "NDAT": len(inputs.data), "DATA": "g.dat"}
    if inputs.covariance is not None:
        order = np.arange(len(inputs.data)).reshape(len(values), -1).T.ravel()
        matrix = inputs.covariance[np.ix_(order, order)]
        _save(folder / "cov.dat", *np.indices(matrix.shape).reshape(2, -1), matrix.ravel())
        given["COVARIANCE_MATRIX"] = "cov.dat"
    lines = [f"{key}={json.dumps(value)}\n" for key, value in (given | settings).items()]
    (folder / "in.param").write_text("".join(lines))
    return _run("alps", folder, "in.param")


def acflow(folder, inputs, **settings):
    values, errors = _parts(inputs)
    _save(folder / "g.data", inputs.x, *values, *errors)
    method = {"method": "chi2kink", "stype": "sj", "nalph": 12, "alpha": 1e9, "ratio": 10.0, "blur": -1.0}
    base = {"finput": "g.data", "solver": "MaxEnt", "ktype": "fermi", "mtype": "flat", "grid": "ftime"}
    base |= {"mesh": "linear", "ngrid": len(inputs.x), "nmesh": 501, "wmin": -5.0, "wmax": 5.0}
    base |= {"beta": inputs.beta, "offdiag": False}
    for key, value in settings.items():
        (method if key in method else base)[key] = value
    lines = [
        line
        for name, table in (("BASE", base), ("MaxEnt", method))
        for line in (f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items()), "")
    ]
    (folder / "ac.toml").write_text("\n".join(lines))
    return _run("acflow", folder, "ac.toml")


# The lines of its parameter file must begin just so.
_OMEGAMAXENT_LINES = {
    "bosonic": "bosonic data (yes/[no])",
    "time": "imaginary time data (yes/[no])",
    "temperature": "temperature (in energy units, k_B=1)",
    "infinite": "finite value at infinite frequency (yes/[no])",
    "limit": "value at infinite frequency",
    "norm": "norm of spectral function",
    "first": "1st moment",
    "first_error": "1st moment error",
    "second": "2nd moment",
    "imaginary": "Im(G) column in data file (default: 3)",
    "errors": "error file",
    "re_re": "re-re covariance file",
    "re_im": "re-im covariance file",
    "im_im": "im-im covariance file",
    "noise": "added noise relative error (s1 s2 ...) (default: 0)",
    "cutoff": "Matsubara frequency cutoff (in energy units, k_B=1)",
    "width": "spectral function width",
    "centre": "spectral function center",
    "step": "real frequency step",
    "uneven": "use non uniform grid in main spectral range (yes/[no])",
    "evaluate": "evaluate moments (yes/[no])",
    "moments": "maximum moment",
    "directory": "output directory",
    "suffix": "output file names suffix",
    "greatest": "initial value of alpha",
    "least": "minimum value of alpha",
}


def omegamaxent(folder, inputs, steps=None, **settings):
    values, errors = _parts(inputs)
    _save(folder / "g.dat", inputs.x, *values)
    given = {"errors": "errors.dat"}
    if inputs.covariance is None:
        _save(folder / "errors.dat", inputs.x, *errors)
    else:
        halves = [np.hsplit(half, 2) for half in np.vsplit(inputs.covariance, 2)]
        blocks = {"re_re": halves[0][0], "re_im": halves[0][1], "im_im": halves[1][1]}
        given = {name: f"{name}.dat" for name in blocks}
        for name, block in blocks.items():
            np.savetxt(folder / given[name], block)
    lines = [f"{_OMEGAMAXENT_LINES[key]}: {value}\n" for key, value in (given | settings).items()]
    (folder / "OmegaMaxEnt_input_params.dat").write_text("".join(["data file: g.dat\n", *lines, "\n"]))
    if steps:  # a first run writes the file that has this setting
        path = _run("omegamaxent", folder, "-ni", "-np") / "OmegaMaxEnt_other_params.dat"
        path.write_text(re.sub(r"(Niter_dA_max.*: )\d+", rf"\g<1>{steps}", path.read_text()))
        shutil.rmtree(folder / "OmegaMaxEnt_final_result")
    return _run("omegamaxent", folder, "-ni", "-np")
