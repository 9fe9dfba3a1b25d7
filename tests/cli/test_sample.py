import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import trapezoid

import refmem
from refmem.cli import main


@pytest.fixture
def problem(tmp_path):
    points = refmem.Problem("laplace", refmem.Range(0, 4, 21), refmem.Data(refmem.Range(0, 2, 5)), digits=10)
    mock = refmem.mock_data(points, refmem.Gaussian(1.5, 0.4), relative="0.02", seed=None)
    refmem.save_problem(mock.replace(sampling=refmem.Sampling(count=16, noise="0.02")), tmp_path / "p.toml")
    return str(tmp_path / "p.toml")


def test_writes_a_folder_that_repeats(problem, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["sample", problem, "-o", str(out), "--plot", "--seed", "7", "--shape", "3/2"]) == 0
    assert "r_hat" in capsys.readouterr().out
    manifest = json.loads((out / "manifest.json").read_text())
    assert (manifest["kind"], manifest["status"]) == ("sample", "sampled")
    assert float(manifest["values"]["ess"]) >= 400
    omega, rho, error = (np.loadtxt(out / f"{name}.txt") for name in ("omega", "rho", "rho_error"))
    assert trapezoid(rho, omega) == pytest.approx(1, abs=1e-3)
    assert (error > 0).all()
    assert (tmp_path / "out.png").stat().st_size > 1000
    assert refmem.load(out).sampling.seed == 7
    assert main(["golden", "verify", str(out)]) == 0


def test_limit_is_proved(problem, tmp_path):
    assert main(["sample", problem, "--limit", "--vary", "weights", "-o", str(tmp_path / "out")]) == 0
    limit = refmem.load_result(tmp_path / "out")
    assert (limit.status, limit.problem.entropy.type, limit.chi2) == ("proved", "gk", 5)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--vary", "weight"], 2, "did you mean 'weights'"),
        (["--count", "many"], 2, "sampling.count"),
        (["--target", "1e-30"], 3, "χ²"),
    ],
)
def test_failures_write_nothing(problem, tmp_path, capsys, options, status, message):
    assert main(["sample", problem, "-o", str(tmp_path / "out"), *options]) == status
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_without_numba_only_the_sampler_is_missing(problem):
    script = (
        "import sys; sys.modules['numba'] = None; from refmem import *; from refmem.cli import main;"
        "assert main([*sys.argv[1:], '--limit']) == 0; sys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-c", script, "sample", problem], capture_output=True)
    assert done.returncode == 2 and b'pip install ".[sample]"' in done.stderr
