"""bounds(): how small and how large each observable can be, for any non-negative spectrum that fits the data."""

from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from refmem.arithmetic.decimals import Enclosure, target_bits
from refmem.errors import GaveUp, InputError
from refmem.problem.lists import Range, evaluate
from refmem.problem.model import Model
from refmem.problem.numbers import Number
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha
from refmem.progress import report
from refmem.proof import Unproved
from refmem.results.bounds import BoundsResult
from refmem.results.table import Table
from refmem.solvers import Stalled

from ..certificate import Certificate, with_certificate
from ..panels import first_panels
from ..precision import require_digits, until_proved
from ..rounding import proved_table
from ..workspace import Workspace
from .base import Ends
from .grid import OnGrid
from .window import OnWindow

_ENDS = {1: "least", -1: "greatest"}  # by the sign with which f is minimised
_USUAL_LOSS_BITS = 32
_CHECKED_POINTS = 102  # of a continuous window, on which constraints must be independent
_BITS_STEP = 32  # ends that need about the same precision share their arrays


def bounds(
    problem: Problem, target: Number | None = None, *, arithmetic: str = "flint", certify: bool = False
) -> BoundsResult:
    """The least and the greatest value of each observable over every ρ ≥ 0 that meets the constraints and has
    χ² ≤ `target`: by default `alpha.target`, or else the number of data. No entropy and no model enter.

    Raises NoAnswer if no spectrum fits. The proof is its own certificate, so `certify` changes nothing.
    """
    if target is not None:
        settings: dict[str, Any] = {**(vars(problem.alpha) if problem.alpha else {}), "target": target}
        problem = problem.replace(alpha=Alpha(**settings))
    bare, digits = _bare(problem), problem.digits
    workspace = Workspace(_on_grid(bare), arithmetic)
    limit = (problem.alpha and problem.alpha.target) or Fraction(workspace.data_rows)
    kind: type[Ends] = OnWindow if problem.omega.continuous else OnGrid
    levels: dict[int, Ends] = {}
    labels, start = problem.observable_labels, target_bits(digits) + _USUAL_LOSS_BITS
    texts, proofs, notes = np.empty((len(labels), 2), object), np.empty((len(labels), 2), object), []

    def attempt(row: int, sign: int, bits: int) -> tuple[str, Certificate]:
        if bits > start + kind.most_loss_bits:
            raise GaveUp(
                f"observable {row + 1} ({labels[row]}): no proof of its {_ENDS[sign]} value was found; the data "
                "or the constraints may be met only just, so raise alpha.target or relax a constraint"
            )
        bits += -bits % _BITS_STEP
        ends = levels[bits] = levels.get(bits) or kind(bare, workspace, limit, bits)
        try:
            with ends.balls:
                least, proof = ends.least(row, sign)
                enclosure = Enclosure(np.array([least * sign]))
        except Stalled as failure:
            raise Unproved(str(failure)) from None
        if "ray" in proof:
            return "-inf" if sign > 0 else "inf", proof
        require_digits({"a bound": enclosure}, digits)
        return enclosure.decimals(digits)[0], proof

    # One side at a time, since each end starts from the last, and a sliding window moves little.
    for side, (sign, name) in enumerate(_ENDS.items()):
        for row, label in enumerate(labels):
            report(f"the {name} value of observable {row + 1} of {len(labels)}")
            texts[row, side], proofs[row, side] = until_proved(partial(attempt, row, sign), start)
            if "ray" in proofs[row, side]:
                notes.append(
                    f"Observable {row + 1} ({label}) has no {name} value: it counts weight that neither the "
                    "data nor the constraints see."
                )
    result = BoundsResult(
        "estimated" if problem.is_estimated else "proved",
        problem,
        {"target": proved_table(partial(evaluate, (limit,)), digits, "alpha.target", "nonzero").text[0]},
        {"omega": proved_table(problem.omega.points, digits, "omega", "column"), "bounds": Table(texts)},
        notes=tuple(notes),
    )
    longest = max(
        len(text) for proof in proofs.flat for text in proof.get("multipliers", proof["masses"]) or ["0"]
    )
    certificate = (
        {"ends": proofs.tolist()}
        | kind.shared(list(levels.values()))
        | workspace.whitening.certificate(longest)
    )
    return with_certificate(result, bounds, certificate.copy)


def _bare(problem: Problem) -> Problem:
    """Without all that bounds do not depend on."""
    if not problem.observables:
        raise InputError(
            'observable: there is nothing to bound; add [[observable]] with formula = "omega^2" or range = [a, b]'
        )
    if problem.data is None:
        raise InputError("data: bounds need data; add [kernel] and [data]")
    if problem.entropy.kind.is_signed:
        raise InputError(
            f'entropy.type: "{problem.entropy.type}" is for spectra of either sign, but bounds rest on ρ ≥ 0; '
            "remove [entropy] if the spectrum is non-negative"
        )
    return problem.replace(entropy="shannon", preblur=None, model=Model(), models=())


def _on_grid(problem: Problem) -> Problem:
    """A workspace whitens the data and checks the constraints, for which any grid on the window will do."""
    if not problem.omega.continuous:
        return problem
    first_panels(problem, 2)  # refuses, by name, what cannot be bounded between the points
    return problem.replace(omega=Range(*problem.omega.window, _CHECKED_POINTS), observables=())
