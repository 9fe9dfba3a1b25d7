import json

import numpy as np
import pytest
from cases.continuum import ir_basis
from folders import SMALL

import refmem
from refmem import Grid, Range
from refmem.backends.continuous import on_nodes
from refmem.backends.svd import gesdd
from refmem.cli import main

PROBLEM = ir_basis(30, floor="1e-10", kernel="bosonic-full")  # ω_max = 3, β = 10


def scaled(factor):
    def code(nodes):
        values, functions = on_nodes(gesdd, nodes)
        return values[:9] * factor, functions[:, :9]

    return code


def test_it_finds_a_loss_and_a_factor_only_where_there_is_one():
    codes = {"gesdd": "gesdd", "float32": "float32", "scaled": scaled(1 / 9), "odd": scaled(1.234)}
    audit = refmem.audit_svd(PROBLEM, codes | {"uneven": scaled(np.arange(2, 11))})
    found, values = audit.as_json()["backends"], audit.truth.singular_values.float64
    assert found["gesdd"]["first_lost"] is None and found["gesdd"]["functions"][0]["digits"] >= 10
    assert 1e-10 < values[found["float32"]["first_lost"] - 1] / values[0] < 1e-5
    assert found["scaled"]["factor"]["formulas"] == ["ω_max^-2"] and found["odd"]["factor"]["formulas"] == []
    assert found["gesdd"]["factor"] is found["uneven"]["factor"] is None
    assert (found["scaled"]["size"], found["scaled"]["first_lost"]) == (9, None)
    assert audit.short_of(8, functions=5) == ["float32", "scaled", "odd", "uneven"]
    assert "off by one factor, 0.111111, which is ω_max^-2" in " ".join(audit.verdict())
    assert len(audit.figure().axes) == 6


def test_a_table_is_judged_at_the_problems_points(tmp_path, capsys):
    problem = ir_basis(10, 17, "1e-3", points=41)
    functions = refmem.svd(problem).basis.float64 * [1, -1, 1, 1, -1, 1, 1]
    functions[:, 4] *= 1.5
    refmem.save_problem(problem, tmp_path / "p.toml")
    np.savetxt(tmp_path / "u.txt", functions)
    main(["audit", "svd", str(tmp_path / "p.toml"), "--file", str(tmp_path / "u.txt"), "--json"])
    found = json.loads(capsys.readouterr().out)["backends"]["file"]
    assert [function["error"] for function in found["functions"]] == pytest.approx(
        [0, 0, 0, 0, 0.5, 0, 0], abs=1e-14
    )


@pytest.mark.parametrize("package", ["sparse-ir", "irbasis"])
def test_the_ir_libraries_agree(package):
    pytest.importorskip(package.replace("-", "_"))
    assert not refmem.audit_svd(ir_basis(100, floor="1e-6"), package).short_of(8, functions=10)


def test_the_grids_share_is_apart_from_the_solvers():
    problem = SMALL.replace(omega=Grid(Range(-2, 2, 21), continuous=True), digits=17)
    audit = refmem.audit_spectrum(problem, "dual-newton")
    found, whole = audit.as_json(), refmem.solve(problem).rho.float64

    def share(count):
        """At both ends, where this spectrum is highest."""
        rho = refmem.solve(problem.replace(omega=Range(-2, 2, count))).rho.float64
        return abs(rho - whole[[0, *[1] * (count - 2), -1]])[[0, -1]].max() / whole.max()

    on_grid = refmem.solve(problem.replace(omega=Range(-2, 2, 21))).rho.float64
    assert found["backends"]["dual-newton"]["error"] < 1e-12
    assert found["grid"]["share"] == pytest.approx(abs(on_grid - whole).max() / whole.max(), rel=1e-2)
    needed = found["grid"]["points_for_digits"]["5"]
    assert share(needed) <= 1.01e-5 and share(needed // 3) > 1e-5
    assert "The grid's share is" in " ".join(found["verdict"])
