"""The examples of docs/architecture.md are put into a copy of the package, where one file each must be enough."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import refmem

PAGE = Path(__file__).parents[1] / "docs/architecture.md"
PROGRAM = """
import numpy as np, refmem

x, omega = np.linspace(-2, 2, 7), np.linspace(-3, 3, 25)
data = refmem.Data(x, np.exp(-((x - 0.5) ** 2) / 2), 0.01)
rule = refmem.Alpha(rule="twice", grid=refmem.Range(1, 1e5, 11, "log"))
refmem.save_problem(refmem.Problem("gauss", omega, data, "1/(2 + omega^2)", entropy="squared", alpha=rule), "p.toml")
result = refmem.solve(refmem.load("p.toml"))
residuals, model = result.residuals.float64, result.model.float64
pull = -residuals / 0.01 @ np.exp(-((x[:, None] - omega) ** 2))
assert np.allclose(float(result.alpha) * model * np.log(result.rho.float64 / model), pull)
assert abs(residuals @ residuals - 14) <= abs(result.chi2_curve.float64 - 14).min() + 1e-9
"""


def test_a_kernel_an_entropy_and_a_rule_cost_one_file_each(tmp_path):
    shutil.copytree(Path(refmem.__file__).parent, tmp_path / "refmem")
    examples = re.findall(r"```python\n# (refmem/\S+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    assert len(examples) == 3
    for path, source in examples:
        (tmp_path / path).write_text(source, encoding="utf-8")
    subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."}, check=True
    )
