import json

import numpy as np
import pytest

import refmem
from refmem.cli import main
from refmem.methods.inputs import float_inputs


def textbook_code(case, alpha=None):
    """Jarrell and Gubernatis's bars, from the inverse Hessian in doubles."""
    result = (
        refmem.load_result(case) if alpha is None else refmem.solve(refmem.load(case).replace(alpha=alpha))
    )
    p, rho = float_inputs(result.problem), result.rho.float64
    rows = np.array([(p.omega >= -2) & (p.omega <= 0), p.omega >= 3, p.omega**2]) * p.weights
    kernel = p.kernel * p.weights / p.error[:, None]
    hessian = np.diag(float(result.alpha) * p.weights / rho) + kernel.T @ kernel
    return np.array([rows @ rho, np.sqrt(np.diag(rows @ np.linalg.solve(hessian, rows.T)))]).T


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda bars: bars**2, "variances"),
        (lambda bars: bars / [2.25, 2.125, 1], "mean height"),
        (lambda bars: bars * 2**0.5, "1.414 times"),
        (lambda bars: bars * [1, 1, 1.1], "no known convention"),
        (lambda bars: bars * [1, np.nan, 1], "no known convention"),
    ],
)
def test_a_cause_is_named_only_if_it_gives_every_bar(change, cause):
    table = textbook_code("error-bars")
    table[:, 1] = change(table[:, 1])
    audit = refmem.audit_error_bars("error-bars", table)
    assert cause in audit.verdict()[1] and audit.short_of(2)


def test_an_average_of_variances_is_recognised():
    truth = refmem.load_result("error-bars-bryan")
    parts = np.array([textbook_code("error-bars-bryan", alpha) for alpha in truth.alphas.text])
    weights = truth.probability.float64
    table = np.array([weights @ parts[..., 0], np.sqrt(weights @ parts[..., 1] ** 2)])
    assert "moves with α" in refmem.audit_error_bars(truth, table.T).cause


def test_the_command(tmp_path, capsys):
    file = tmp_path / "bars.txt"
    command = ["audit", "bars", "error-bars", "--file", str(file), "--digits"]
    np.savetxt(file, textbook_code("error-bars"), "%.7e")
    assert main([*command, "6", "--json", "--report", str(tmp_path / "page.html")]) == 0
    assert json.loads(capsys.readouterr().out)["cause"] is None
    assert main([*command, "12"]) == 1
    file.write_text("1 2\n")
    assert main([*command, "6"]) == 2 and "expected 3 × 2" in capsys.readouterr().err
