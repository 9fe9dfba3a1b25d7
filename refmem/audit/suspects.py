"""What a code may do otherwise than the problem says, in good faith."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.methods.inputs import Inputs
from refmem.numerics.kernel import operator_at
from refmem.problem.grid import Grid, trapezoid
from refmem.problem.kernel import beta_in
from refmem.problem.problem import Problem
from refmem.problem.settings import Search

# Suspects are applied in this order, and at most one for each part.
PARTS = (
    *("blur", "grid", "points", "errors", "float32"),
    *("cut", "kernel", "weights", "model", "constraints", "alpha", "space"),
    *("order", "density", "scale"),
)
OTHER_SIGN = "the kernel's sign"
ON_ROWS = PARTS[:5]  # these need the data row by row
ON_OUTPUT = PARTS[-3:]  # these leave the problem as it is


@dataclass(frozen=True, eq=False)
class Variant:
    """A code that solves `inputs` in `search`, and then blurs, scales and reorders the answer."""

    inputs: Inputs
    search: Search
    blur: Array | None = None
    scale: Array | float = 1.0
    order: Array | None = None

    def given(self, **changes: Any) -> "Variant":
        return replace(self, inputs=replace(self.inputs, **changes))

    def output(self, hidden: Array) -> Array:
        """There may be several spectra, as rows."""
        rho = hidden if self.blur is None else hidden @ self.blur.T
        return np.asarray(rho * self.scale if self.order is None else (rho * self.scale)[..., self.order])

    def restored(self, output: Array) -> Array:
        """The way back, but for the blur."""
        return np.asarray((output if self.order is None else output[self.order.argsort()]) / self.scale)


@dataclass(frozen=True, eq=False)
class Suspect:
    """`change` makes a code do it. A suspect that is `fitted` has a free number, which was chosen to match."""

    part: str
    name: str
    explanation: str
    change: Callable[[Variant], Variant]
    cause: str = "convention"
    rank: int | None = None
    fitted: float | None = None


Suspects: TypeAlias = tuple[Suspect, ...]


def applied(suspects: Suspects, variant: Variant) -> Variant:
    for suspect in sorted(suspects, key=lambda suspect: PARTS.index(suspect.part)):
        variant = suspect.change(variant)
    return variant


def _times(part: str, by: Array | float) -> Callable[[Variant], Variant]:
    if part in ON_OUTPUT:
        return lambda v: replace(v, scale=v.scale * by)
    return lambda v: v.given(**{part: getattr(v.inputs, part) * by})


def _scaling(part: str, name: str, explanation: str, by: Array | float) -> Suspect:
    return Suspect(part, name, explanation, _times(part, by))


def _setting(part: str, name: str, explanation: str, **changes: Any) -> Suspect:
    return Suspect(part, name, explanation, lambda v: v.given(**changes))


def factor(part: str, by: float) -> Suspect:
    """Any factor on "alpha", on the "model", or on the "scale" of ρ."""
    name, explanation = {
        "alpha": ("α", f"it solves at {by:.6g} times the problem's α"),
        "model": ("the model", f"its model is {by:.6g} times the problem's"),
        "scale": ("ρ", f"it returns {by:.6g} times ρ"),
    }[part]
    if part == "alpha" and by > 1:
        explanation += "; a search that stalls while it lowers α looks the same"
    return Suspect(part, f"a factor on {name}", explanation, _times(part, by), fitted=by)


def cut(form: str, functions: Array, weights: Array | float) -> Suspect:
    """The rows of the kernel times `weights` are projected on the `functions`, which are rows too."""

    def change(v: Variant) -> Variant:
        return v.given(kernel=(v.inputs.kernel * weights) @ functions.T @ functions / weights)

    explanation = f"it cuts the SVD of {form} after {len(functions)} singular values"
    return Suspect("cut", "a cut", explanation, change, "cut", len(functions))


def space(search: Search) -> Suspect:
    size = f" with {search.count} functions" * bool(search.count)
    explanation = f'it searches the space "{search.space}"{size}'
    return Suspect("space", "a search space", explanation, lambda v: replace(v, search=search), "space")


def known_suspects(problem: Problem, p: Inputs) -> Iterator[Suspect]:
    """Those without a free number. Of two that fit alike, the earlier is named."""
    yield from _on_output(p)
    yield from _on_weights(p)
    yield from _on_model(p)
    if len(p.constraints):
        none = {"constraints": p.constraints[:0], "constraint_values": p.constraint_values[:0]}
        yield _setting("constraints", "constraints ignored", "it leaves out the constraints", **none)
    if p.blur is not None:
        unblurred = partial(replace, blur=None)
        yield Suspect("blur", "returns the hidden spectrum", "it does not blur its answer", unblurred)
        yield Suspect(
            "blur",
            "ignores the blur",
            "it solves the problem without preblur",
            lambda v: unblurred(v.given(kernel=p.kernel, constraints=p.constraints)),
        )
    if len(p.data):
        yield from _on_alpha_and_kernel(p)
        yield from _on_data(p)
        yield from _shifted_grids(problem, p)
    yield from _in_float32()


def _on_output(p: Inputs) -> Iterator[Suspect]:
    yield _scaling("density", "weights folded into ρ", "it returns w·ρ; divide by the weights", p.weights)
    yield _scaling("density", "ρ divided by the weights", "it returns ρ/w", 1 / p.weights)
    yield _scaling("scale", "ρ's sign", "it returns −ρ, as if its kernel had the other sign", -1.0)
    places = np.arange(len(p.omega))
    explanation = "its grid runs downwards, or its kernel has −ω for ω"
    yield Suspect("order", "ω reversed", explanation, partial(replace, order=places[::-1]))
    for step, side in ((1, "high"), (-1, "low")):
        moved = partial(replace, order=np.roll(places, step))
        yield Suspect("order", "a shifted grid", f"each value stands one grid point too {side}", moved)


def _on_weights(p: Inputs) -> Iterator[Suspect]:
    ones = np.ones_like(p.weights)
    explanation = "it takes every weight to be 1, in the fit and in the entropy"
    yield _setting("weights", "weights folded into ρ", explanation, weights=ones)

    def outside_entropy(v: Variant) -> Variant:
        q = v.inputs
        return v.given(weights=ones, kernel=q.kernel * q.weights, constraints=q.constraints * q.weights)

    yield Suspect("weights", "entropy without weights", "its S has no w", outside_entropy)
    if len(ones) < 3:
        return
    steps = np.diff(p.omega)
    rules = {
        "the trapezoid rule": trapezoid(p.omega, DOUBLE),
        "a whole step for each point, also at the ends": np.gradient(p.omega),
        "the step to the next point": np.append(steps, steps[-1]),
        "the step from the point before": np.append(steps[0], steps),
    }
    if len(ones) % 2 and np.allclose(steps, steps[0], atol=0):
        rules["Simpson's rule"] = np.array([1, *np.resize([4, 2], len(ones) - 2), 1]) * steps.mean() / 3
    seen = [p.weights]
    for rule, weights in rules.items():
        if not any(np.allclose(weights, other, rtol=1e-12, atol=0) for other in seen):
            seen.append(weights)
            yield _setting("weights", "other weights", f"it integrates with {rule}", weights=weights)


def _on_model(p: Inputs) -> Iterator[Suspect]:
    def normalised(v: Variant) -> Variant:
        return v.given(model=v.inputs.model / (v.inputs.weights @ v.inputs.model))

    yield _scaling("model", "model without weights", "it compares w·ρ with m, not with w·m", 1 / p.weights)
    yield Suspect("model", "model normalised", "it rescales the model to Σ w m = 1", normalised)
    if p.beta is not None:
        yield _scaling("model", "the model times β", f"its model is β·m, with β = {p.beta:g}", p.beta)
        yield _scaling("model", "the model over β", f"its model is m/β, with β = {p.beta:g}", 1 / p.beta)


def _on_alpha_and_kernel(p: Inputs) -> Iterator[Suspect]:
    count = len(p.data)
    yield _scaling("alpha", "α times N", f"it multiplies α by the number of data, N = {count}", count)
    yield _scaling("alpha", "α over N", f"it divides α by the number of data, N = {count}", 1 / count)
    if len(p.x) < count:
        yield _scaling("alpha", "α times N", f"it multiplies α by the {len(p.x)} complex points", len(p.x))
    yield _scaling("alpha", "χ² without the half", "it maximises αS − χ², which halves α", 0.5)
    yield _scaling("alpha", "χ² halved twice", "it maximises αS − χ²/4, which doubles α", 2)
    yield _scaling("kernel", OTHER_SIGN, "its kernel is −K; negate the data that it gets", -1)
    for name, size in (("π", math.pi), ("2π", 2 * math.pi)):
        yield _scaling("kernel", f"the kernel over {name}", f"its kernel is K/{name}", 1 / size)


def _on_data(p: Inputs) -> Iterator[Suspect]:
    if p.covariance is not None:
        diagonal = {"covariance": None, "eigenvalue_cut": None}
        yield _setting("errors", "correlations ignored", "it uses the covariance's diagonal", **diagonal)
    else:
        explanation = "it divides by σ in place of σ²"
        yield Suspect(
            "errors", "errors taken for variances", explanation, lambda v: v.given(error=v.inputs.error**0.5)
        )

    def without(point: int, v: Variant) -> Variant:
        q, kept = v.inputs, np.arange(len(p.data)) % len(p.x) != point
        covariance = None if q.covariance is None else q.covariance[np.ix_(kept, kept)]
        return v.given(kernel=q.kernel[kept], data=q.data[kept], error=q.error[kept], covariance=covariance)

    for which, point in (("first", 0), ("last", len(p.x) - 1)) if len(p.x) > 1 else ():
        yield Suspect(
            "points", "a datum left out", f"it leaves out the {which} point", partial(without, point)
        )


def _shifted_grids(problem: Problem, p: Inputs) -> Iterator[Suspect]:
    kernel, count = problem.kernel, len(p.omega)
    if kernel is None or kernel.matrix is not None or p.blur is not None or count < 2:
        return

    @cache
    def tables(steps: float) -> tuple[Array, Array]:
        longer = np.pad(p.omega, 1, "reflect", reflect_type="odd")
        grid = Grid(np.interp(np.arange(count) + 1 + steps, np.arange(count + 2), longer), p.weights)
        model = problem.model.evaluate(DOUBLE, grid, beta_in(kernel, DOUBLE))
        return operator_at(kernel, DOUBLE, problem.x, grid.values).dense(), model

    def change(steps: float, moves_model: bool, v: Variant) -> Variant:
        return v.given(kernel=tables(steps)[0], model=tables(steps)[1] if moves_model else v.inputs.model)

    for steps in (1, -1, 0.5, -0.5):
        where = f"{'one step' if abs(steps) == 1 else 'half a step'} {'above' if steps > 0 else 'below'}"
        for moves_model in (False, True)[: 1 + (problem.model.formula is not None)]:
            explanation = f"it takes the kernel{' and the model' * moves_model} {where} each stated ω"
            yield Suspect("grid", "a shifted grid", explanation, partial(change, steps, moves_model))


def _in_float32() -> Iterator[Suspect]:
    def change(names: tuple[str, ...], v: Variant) -> Variant:
        tables = {name: table for name in names if (table := getattr(v.inputs, name)) is not None}
        return v.given(**{name: np.float64(np.float32(table)) for name, table in tables.items()})

    data = ("data", "error", "covariance")
    for what, names in (
        ("its inputs", ("kernel", *data, "weights", "model", "alpha")),
        ("the kernel", ("kernel",)),
        ("the data and their errors", data),
        ("the kernel, the data and their errors", ("kernel", *data)),
    ):
        yield Suspect(
            "float32", "float32", f"it rounds {what} to float32", partial(change, names), "rounding"
        )
