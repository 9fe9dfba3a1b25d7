"""A quick part of tools/planted_faults.py, and faults on other kinds of problem."""

from dataclasses import replace

import numpy as np
import planted_faults
import pytest

import refmem
from refmem.audit.blame import NearbySolutions
from refmem.audit.storage import storage_of
from refmem.backends.spectrum import dual_newton


@pytest.mark.parametrize("seed", range(4, 16))
def test_a_planted_fault_is_found(seed):
    assert planted_faults.trial(seed)[0] == "whole"


@pytest.fixture(scope="module")
def nearby(mild):
    return NearbySolutions(refmem.solve(mild))


@pytest.mark.parametrize("size", [1e-9, 1e-6, 1e-4])
def test_other_multipliers_have_the_optimums_form(nearby, size):
    p = nearby.inputs
    change = np.random.default_rng(0).normal(size=len(p.data)) * size / p.error
    assert nearby.blame(nearby.rho * np.exp(change @ p.kernel)).cause == "optimiser"


def test_what_is_unexplained_comes_with_what_was_ruled_out(nearby):
    audit = refmem.audit_spectrum(
        nearby.truth, {"code": nearby.rho * (1 + 1e-5 * np.cos(5 * nearby.inputs.omega))}
    )
    found = audit.as_json()["backends"]["code"]
    assert found["cause"] == "unexplained" and found["blame"]["optimiser"] == 0
    assert found["blame"]["unexplained"] == pytest.approx(found["error"])
    assert "a search that stops short" in found["ruled_out"] and "no sign of rounding" in audit.verdict()[0]


@pytest.mark.parametrize(
    "changes",
    [{"entropy": "br"}, {"entropy": "plus-minus"}, {"preblur": "0.3"}, {"constraints": [("omega", "0.4")]}],
)
def test_two_factors_on_other_kinds_of_problem(mild, changes):
    nearby = NearbySolutions(refmem.solve(mild.replace(**changes)))
    blame = nearby.blame(1.7 * dual_newton(replace(nearby.inputs, alpha=31.0)))
    assert {s.part: s.fitted for s in blame.suspects} == pytest.approx({"alpha": 3.1, "scale": 1.7})


@pytest.mark.parametrize(
    ("store", "evidence"),
    [
        (float, ()),
        (lambda value: 0.125, ()),
        (np.float32, ("its values are float32 numbers",)),
        ("{:.5e}".format, ("it prints 6 digits",)),
        ("{:.5f}".format, ("it prints 5 decimals",)),
        (lambda value: f"{np.float32(value):.8e}", ("its values are float32 numbers", "it prints 9 digits")),
    ],
)
def test_the_values_show_how_they_were_stored(nearby, store, evidence):
    stored = np.array([float(store(value)) for value in nearby.rho])
    with np.errstate(all="ignore"):
        storage = storage_of(stored, nearby.inputs.weights)
    assert storage.evidence == evidence
    assert not evidence or not storage.beyond(stored - nearby.rho).any()


def test_an_early_stop_where_the_optimum_is_below_the_smallest_double():
    nearby = NearbySolutions(refmem.load_result("negative-omega"))
    p = nearby.inputs
    with np.errstate(all="ignore"):
        *_, masses = planted_faults.newton(
            p.kernel / p.error[:, None], p.data / p.error, p.weights * p.model, p.alpha, 30
        )
    assert not nearby.rho.all() and nearby.blame(masses / p.weights).cause == "optimiser"


def test_the_model_is_no_evidence_of_a_convention(nearby):
    audit = refmem.audit_spectrum(nearby.truth, {"code": nearby.inputs.model})
    assert not audit.backends["code"].blame.suspects and "It is the default model" in audit.verdict()[0]


def test_a_few_sharp_values_show_no_form():
    nearby = NearbySolutions(refmem.load_result("delta-pair"))
    assert nearby.blame(nearby.rho * (1 + 0.01 * np.cos(np.arange(129)))).cause == "unexplained"
