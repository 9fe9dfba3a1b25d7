"""The other problems that a code may have solved in good faith."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refmem.arithmetic import Array
from refmem.methods.inputs import Inputs


@dataclass(frozen=True, eq=False)
class Convention:
    """A code under this convention solves `inputs` and returns `view` of the answer."""

    name: str
    explanation: str
    inputs: Inputs
    view: Callable[[Array], Array] = np.asarray
    rank: int | None = None  # if the kernel is cut

    @property
    def key(self) -> Hashable:
        """Tells it from the problem's other conventions, without holding on to its kernel."""
        return self.name, self.explanation, self.inputs.alpha


def known_conventions(p: Inputs) -> Iterator[Convention]:
    def other(name: str, explanation: str, **changes: Any) -> Convention:
        return Convention(name, explanation, replace(p, **changes))

    folded, ones, count = "weights folded into ρ", np.ones_like(p.weights), len(p.data)
    yield Convention(folded, "it returns w·ρ; divide by the weights", p, lambda rho: rho * p.weights)
    yield Convention("ρ divided by the weights", "it returns ρ/w", p, lambda rho: rho / p.weights)
    yield Convention("ρ's sign", "it returns −ρ, as if its kernel had the other sign", p, np.negative)
    yield Convention("ω reversed", "its grid runs downwards, or its kernel has −ω for ω", p, np.flip)
    yield other(folded, "it takes every weight to be 1, in the fit and in the entropy", weights=ones)
    yield other(
        "entropy without weights",
        "its S has no w",
        weights=ones,
        kernel=p.kernel * p.weights,
        constraints=p.constraints * p.weights,
    )
    yield other("model without weights", "it compares w·ρ with m, not with w·m", model=p.model / p.weights)
    yield other(
        "model normalised", "it rescales the model to Σ w m = 1", model=p.model / (p.weights @ p.model)
    )
    if p.beta is not None:
        yield other("the model times β", f"its model is β·m, with β = {p.beta:g}", model=p.model * p.beta)
        yield other("the model over β", f"its model is m/β, with β = {p.beta:g}", model=p.model / p.beta)
    if p.blur is not None:
        yield Convention("returns the hidden spectrum", "it does not blur its answer", p.for_hidden())
        yield other("ignores the blur", "it solves the problem without preblur", blur=None)
    if len(p.constraints):
        none = {"constraints": p.constraints[:0], "constraint_values": p.constraint_values[:0]}
        yield other("constraints ignored", "it solves the problem without its constraints", **none)
    if p.alpha is None or not count:
        return
    yield other("α times N", f"it multiplies α by the number of data, N = {count}", alpha=p.alpha * count)
    yield other("α over N", f"it divides α by the number of data, N = {count}", alpha=p.alpha / count)
    if len(p.x) < count:
        yield other(
            "α times N", f"it multiplies α by the {len(p.x)} complex points", alpha=p.alpha * len(p.x)
        )
    yield other("χ² without the half", "it maximises αS − χ², which halves α", alpha=p.alpha / 2)
    yield other("χ² halved twice", "it maximises αS − χ²/4, which doubles α", alpha=p.alpha * 2)
    yield other("the kernel's sign", "its kernel is −K; negate the data that it gets", kernel=-p.kernel)
    for name, factor in (("π", math.pi), ("2π", 2 * math.pi)):
        yield other(f"the kernel over {name}", f"its kernel is K/{name}", kernel=p.kernel / factor)
    if p.covariance is not None:
        yield other(
            "correlations ignored", "it uses the covariance's diagonal", covariance=None, eigenvalue_cut=None
        )
    else:
        yield other("errors taken for variances", "it divides by σ in place of σ²", error=np.sqrt(p.error))


def alpha_factor(p: Inputs, factor: float) -> Convention:
    assert p.alpha is not None
    explanation = f"it solves at α = {p.alpha * factor:.6g}, which is {factor:.6g} times the problem's"
    explanation += "; a search that stalls while it lowers α looks the same" * (factor > 1)
    return Convention("a factor on α", explanation, replace(p, alpha=p.alpha * factor))


def rho_factor(p: Inputs, factor: float) -> Convention:
    return Convention("a factor on ρ", f"it returns {factor:.6g} times ρ", p, lambda rho: rho * factor)
