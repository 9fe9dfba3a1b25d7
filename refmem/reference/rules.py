"""The rules that choose α. docs/methods.md gives their formulas."""

import dataclasses
import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls
from refmem.arithmetic.convert import magnitude, to_ball, to_floats
from refmem.arithmetic.decimals import Enclosure
from refmem.errors import InputError, NoAnswer
from refmem.problem.grid import trapezoid
from refmem.problem.numbers import Numbers, Range, approximate, evaluate, value_of
from refmem.problem.objectives import LogisticFit
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha
from refmem.proof import Unproved
from refmem.proof.minimum import enclose_minimum
from refmem.proof.optimum import Optimum
from refmem.solvers.minimise import fit_logistic, polish
from refmem.solvers.reduced import Rough
from refmem.solvers.secant import Secant

from .alpha_root import AlphaEquation
from .answer import Answer, at_optimum, log_of_ratio
from .bayesian import Bayesian
from .feasibility import chi2_bounds
from .scan import along_grid, default_grid
from .workspace import Workspace, as_ball

# A rule gives the answer at any accuracy, and keeps what it can between attempts.
Rule = Callable[[int], Answer]

_LN2 = math.log(2)
_LINEAR = 1e-5


def choose(workspace: Workspace) -> Rule:
    problem = workspace.problem
    settings = problem.alpha
    value = settings.value if settings is not None else None
    if problem.data is None:
        value = value or Fraction(1)  # α only scales Q
    if value is not None:
        return lambda accuracy: at_optimum(workspace, workspace.optimum(value, accuracy))
    if settings is None or settings.rule is None:
        raise InputError('alpha: give a value, or a rule such as "historic"')
    rules: dict[str, Callable[[Workspace, Alpha], Rule]] = {
        "historic": Historic,
        "classic": Classic,
        "bryan": Bryan,
        "chi2kink": Kink,
    }
    return rules[settings.rule](workspace, settings)


def _recorded(problem: Problem, settings: Alpha, **defaults: object) -> tuple[Problem, Alpha]:
    """The problem with the conventions that it left open filled in."""
    missing = {key: value for key, value in defaults.items() if getattr(settings, key) is None}
    settings = dataclasses.replace(settings, **missing)  # type: ignore[arg-type]
    return problem.replace(alpha=settings), settings


class Historic(AlphaEquation):
    """χ² = target. χ² rises with α, so there is at most one root."""

    def __init__(self, workspace: Workspace, settings: Alpha) -> None:
        super().__init__(workspace)
        self.problem, settings = _recorded(workspace.problem, settings, target=workspace.data_rows)
        assert settings.target is not None
        self.target = settings.target
        self._reachable = False

    def __call__(self, accuracy: int) -> Answer:
        return dataclasses.replace(at_optimum(self.workspace, self.optimum(accuracy)), problem=self.problem)

    def estimate(self, rough: Rough) -> float:
        chi2 = rough.model.chi2(rough.point.multipliers, rough.alpha)
        return max(magnitude(chi2 / value_of(self.target, rough.model.arithmetic)) * _LN2, -1e3)

    def enclose(self, optimum: Optimum) -> arb:
        return (optimum.chi2 / value_of(self.target, optimum.dual.arithmetic)).log()

    def sharpen(self, secant: Secant, bits: int) -> None:
        alpha = self.workspace.optimiser.reach(as_ball(self.target, bits).mid(), secant.alpha, bits)
        if alpha is not None:
            secant.alpha, secant.known_bits = to_ball(alpha), bits

    def check_reachable(self, rough: Rough, value: float) -> None:
        if self._reachable:
            return
        if value < 0:
            self._check_model_misfits()
            return
        # χ² can fall by about α Σ x |a| more, once that is small.
        with rough.model.arithmetic as arithmetic:
            point, dual = rough.point, rough.model.dual
            room = (dual.measure * point.ratio) @ (abs(point.field) + 30) * rough.alpha
            if room / rough.model.chi2(point.multipliers, rough.alpha) < arithmetic.number(
                -math.expm1(-value)
            ):
                self._check_some_spectrum_fits()

    def _check_model_misfits(self) -> None:
        chi2 = self.workspace.model_chi2
        with Balls(128) as balls:
            if not chi2 > value_of(self.target, balls):
                raise NoAnswer(
                    f"the model already fits the data: its χ² = {float(chi2):.6g} is within the target "
                    f"{approximate(self.target):g}, so no α reaches it; take the model as the spectrum, "
                    "or give alpha.value"
                )
        self._reachable = True

    def _check_some_spectrum_fits(self) -> None:
        workspace = self.workspace
        with Balls(128) as balls:
            target = value_of(self.target, balls)
        for lower, upper in chi2_bounds(
            lambda arithmetic: workspace.arrays(arithmetic).dual, workspace.finder
        ):
            if upper < target:
                self._reachable = True
                return
            if lower > target and lower > upper * (1 - 1e-8):
                break
        certainty = (
            "is" if lower > upper * (1 - 1e-8) else f"is proved to exceed {float(lower):.7g} and is about"
        )
        raise NoAnswer(
            f"χ² cannot reach its target {approximate(self.target):g}: the least χ² of any non-negative spectrum "
            f"on this grid {certainty} {float(upper):.7g}; raise alpha.target, check the errors or widen the grid"
        )


class Classic(AlphaEquation):
    """−2αS = Σ λ/(α + λ)."""

    def __init__(self, workspace: Workspace, settings: Alpha) -> None:
        super().__init__(workspace)
        self.bayesian = Bayesian()
        self._good: float | None = None

    def __call__(self, accuracy: int) -> Answer:
        return at_optimum(self.workspace, self.optimum(accuracy))

    def _sides(self, rough: Rough) -> tuple[float, float]:
        """log₂ of both sides. Where either would cancel to nothing, its leading term stands in."""
        model, point, alpha = rough.model, rough.point, rough.alpha
        dual, curvature = model.dual, model.dual.curvature(point.field, point.ratio)
        structure = 2 * dual.entropy_at(point.field, point.ratio)
        if abs(point.field).max() < _LINEAR:
            structure = curvature @ (point.field * point.field)
        good = curvature @ model.squares / alpha
        if good > _LINEAR:
            factor = model.hessian(curvature, alpha).inverse_factor()[: dual.data_rows]
            good = dual.data_rows - (factor * factor).sum() * alpha
        return magnitude(alpha * structure), magnitude(good)

    def estimate(self, rough: Rough) -> float:
        structure, good = self._sides(rough)
        return min(max(structure - good, -1e3), 1e3) * _LN2

    def enclose(self, optimum: Optimum) -> arb:
        return (-2 * optimum.alpha * optimum.entropy / self.bayesian.sums(optimum)[0]).log()

    def check_reachable(self, rough: Rough, value: float) -> None:
        with rough.model.arithmetic:
            before, self._good = self._good, self._sides(rough)[1]
        if self._good > -20:
            return
        # Once α is far above every λ, both sides fall as 1/α and their ratio stays put.
        if value < 0 and self.workspace.model_entropy_vanishes:
            raise NoAnswer(
                "the model already fits the data: the evidence rises with α for ever, so the classic rule has no "
                "solution; take the model as the spectrum, or give alpha.value (for Bryan's average, alpha.grid)"
            )
        if value > 0 and before is not None and self._good <= before:
            raise NoAnswer(
                "alpha.rule: the classic rule has no solution, as the spectrum vanishes when α falls; check the "
                "sign of the data, or give alpha.value"
            )


class Bryan:
    """The average over α with weights prior(α) exp(L) Δα, where L = Q − ½ Σ ln(1 + λ/α)."""

    def __init__(self, workspace: Workspace, settings: Alpha) -> None:
        self.workspace, self.bayesian = workspace, Bayesian()
        grid = settings.grid
        if grid is None:
            decade = round(Classic(workspace, settings).rough_root[0] / math.log(10))
            grid = Range(Fraction(10) ** (decade - 2), Fraction(10) ** (decade + 2), 41, "log")
        self.grid: Numbers = grid
        self.problem, self.settings = _recorded(
            workspace.problem, settings, grid=grid, prior="1/alpha", measure="trapezoid"
        )

    def _prior_weights(self, balls: Balls) -> Array:
        assert self.settings.prior is not None
        alphas = evaluate(self.grid, balls)
        prior = alphas * 0 + self.settings.prior.evaluate(balls, alpha=alphas)
        if not (balls.finite(prior) & (prior > 0)).all():
            raise InputError("alpha.prior: must be positive and finite on the whole of alpha.grid")
        widths = abs(trapezoid(alphas, balls)) if self.settings.measure == "trapezoid" else 1
        return np.asarray(prior * widths)

    def __call__(self, accuracy: int) -> Answer:
        with Balls(256) as balls:
            self._prior_weights(balls)
        # Q stands in an exponent, so its absolute error counts.
        found = along_grid(self.workspace, self.grid, accuracy + 24, lambda optimum: optimum)
        evidence = []
        for optimum in found:
            with optimum.dual.arithmetic:
                evidence.append(optimum.q - self.bayesian.sums(optimum)[1] / 2)
        dual = max((optimum.dual for optimum in found), key=lambda dual: dual.arithmetic.bits)
        with Balls(dual.arithmetic.bits) as balls:
            weights = balls.exp(np.array(evidence) - max(balls.midpoints(evidence))) * self._prior_weights(
                balls
            )
            weights = weights / weights.sum()
            alphas = evaluate(self.grid, balls)
            ratio = weights @ np.array([optimum.ratio for optimum in found])
            multipliers = np.array([optimum.multipliers for optimum in found])
            cut_off = max(weights[0], weights[-1]) > 1e-3
            return Answer(
                self.workspace.arrays(balls),
                self.problem,
                ratio,
                log_of_ratio(dual, ratio, balls.log(ratio)),
                weights @ multipliers,
                residuals=-(weights * alphas) @ multipliers[:, : dual.data_rows],
                alpha=weights @ alphas,
                entropy=dual.measure @ dual.entropy.density(ratio),
                tables=_curve(alphas, found) | {"probability": Enclosure(weights)},
                notes=("An end of alpha.grid has a share above 0.001, so the average depends on that end.",)
                * cut_off,
            )


def _curve(alphas: Array, found: list[Optimum]) -> dict[str, Enclosure]:
    return {
        "alphas": Enclosure(alphas, "nonzero"),
        "chi2_curve": Enclosure(np.array([optimum.chi2 for optimum in found])),
    }


class Kink:
    """log₁₀α = c − offset/d, from the least-squares fit log₁₀χ² = a + b/(1 + exp(−d(log₁₀α − c)))."""

    def __init__(self, workspace: Workspace, settings: Alpha) -> None:
        self.workspace = workspace
        self.grid = settings.grid or default_grid(workspace)
        self.problem, self.settings = _recorded(workspace.problem, settings, grid=self.grid, offset="2.5")

    @cached_property
    def _no_kink(self) -> NoAnswer:
        return NoAnswer(
            "alpha.rule: χ² has no kink on alpha.grid to which the logistic curve has a best fit (the model's χ² is "
            f"{float(self.workspace.model_chi2):.6g}); choose a grid that covers both plateaus, or another rule"
        )

    def __call__(self, accuracy: int) -> Answer:
        found = along_grid(self.workspace, self.grid, accuracy + 48, lambda optimum: optimum)
        bits = max(optimum.dual.arithmetic.bits for optimum in found)
        assert self.settings.offset is not None
        with Balls(bits) as balls:
            alphas, ln10 = evaluate(self.grid, balls), arb(10).log()
            curve = _curve(alphas, found)
            x, y = balls.log(alphas) / ln10, balls.log(curve["chi2_curve"].balls) / ln10
            if not balls.finite(y).all():
                raise self._no_kink
            try:
                with self.workspace.finder(bits) as own:
                    centres = (own.midpoints(own.array(part)) for part in (x, y))
                    guess = polish(LogisticFit(own, *centres), fit_logistic(to_floats(x), to_floats(y)))
                fit = enclose_minimum(LogisticFit(balls, x, y), guess)
            except (ArithmeticError, ValueError) as failure:
                if isinstance(failure, Unproved) and accuracy < 1000:
                    raise
                raise self._no_kink from None
            log_alpha = fit[2] - value_of(self.settings.offset, balls) / abs(fit[3])
            if not abs(log_alpha - x.mean()) < 2 * abs(x[-1] - x[0]):
                raise self._no_kink
            alpha = (log_alpha * ln10).exp()
        answer = at_optimum(self.workspace, self.workspace.optimum(alpha, accuracy))
        return dataclasses.replace(
            answer, problem=self.problem, tables=curve | {"kink_fit": Enclosure(fit, "column")}
        )
