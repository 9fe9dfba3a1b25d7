"""A user's program under `mypy --strict`, which must see through the lazy imports."""

import re
import subprocess
import sys
from pathlib import Path

import refmem

PROGRAM = """
from fractions import Fraction

import numpy as np

import refmem

tau = np.linspace(0, 10, 5)
problem = refmem.Problem(
    kernel=refmem.Kernel("fermionic", beta=10),
    omega=refmem.Grid(refmem.Range(-5, "5", 21), "rectangle"),
    data=refmem.Data(tau, np.exp(-tau) / (1 + np.exp(-10)), error="1e-3"),
    model=refmem.Model("exp(-omega^2/8)", norm=Fraction(1)),
    constraints=[("1", 1), refmem.Constraint("omega", 1.0)],
    entropy=refmem.Entropy("renyi", order=0.5),
    alpha=refmem.Alpha(value=10),
    digits=10,
)
result: refmem.SpectrumResult = refmem.solve(problem.replace(digits=12))
points: int = len(result.rho)
peak: float = result.rho.float64.max()
groups: list[list[int]] = refmem.svd(problem).repeated
curve: refmem.Table = refmem.scan(problem, [1, 10]).chi2_curve
stored = refmem.load_result("two-peaks")
if isinstance(stored, refmem.SpectrumResult):
    print(stored.chi2, refmem.__version__)


def mistakes() -> None:
    refmem.sovle(problem)  # wrong
    result.rhoo  # wrong
    result.singular_values  # wrong
    refmem.solve("two-peaks")  # wrong
    refmem.Kernel("fermionic", temperature=1)  # wrong
    refmem.audit_svd(problem, timeout="long")  # wrong
    result.rho.upper()  # wrong
"""


def test_a_right_program_runs_and_passes_and_each_mistake_is_found(tmp_path):
    (tmp_path / "user.py").write_text(PROGRAM)
    subprocess.run([sys.executable, "user.py"], cwd=tmp_path, check=True)
    # As for an installed package, mypy reads refmem and says nothing about it.
    source = Path(refmem.__file__).parents[1]
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {source}\nfollow_imports = silent\n")
    command = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    found = {int(line) for line in re.findall(r"user.py:(\d+): error", output)}
    assert found == {n for n, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line}, output
