"""The rules that choose α. Each takes the [alpha] table and the certificate, and encloses the spectrum."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from flint import arb, arb_mat, ctx

from . import mesh
from .balls import Undecided, Vector, adjoint, apply, diagonal, dot, require, scaled, times, widen
from .formulas import number, numbers
from .minimum import local_minimum
from .optimum import Dual, Spectrum
from .problem import Table, trapezoid

_ROUGH_BITS = 256
_NO_FLOOR = arb.neg_inf()


def information(dual: Dual, optimum: Spectrum, alpha: arb, total: Callable[[arb_mat], arb]) -> arb:
    """Σ λ/(α + λ) or Σ ln(1 + λ/α) over the eigenvalues λ of A diag(h) Aᵀ, for the data's rows of A.

    Both rise with each h_l/α, and are taken at its lower bound. If some h_l rise by a fraction ε, no λ rises by
    more, and no term by more than ε. No term moves further than its λ/α either, and all λ together no further than
    the trace norm of a change to the matrix. Each l takes the smaller of the two bounds.
    """
    ratios = [h / alpha for h in dual.entropy.curvature(optimum.log_ratio)]
    lows, fraction, trace = [ratio.abs_lower() for ratio in ratios], arb(0), arb(0)
    for ratio, low, length in zip(ratios, lows, dual.lengths, strict=True):
        if low * length * length > 1:
            fraction = fraction.max(ratio.abs_upper() / low - 1)
        else:
            trace += (ratio.abs_upper() - low) * length * length
    root = scaled(dual.kernel, [low.sqrt() for low in lows])
    gram = root * root.transpose() if dual.rows < len(ratios) else root.transpose() * root
    least = total(gram + diagonal([1] * gram.nrows()))
    return widen(least.union(least + gram.nrows() * fraction + trace), optimum.hessian_error / alpha)


def good_of(matrix: arb_mat) -> arb:
    """Σ λ/(α + λ), from a matrix with the eigenvalues 1 + λ/α."""
    return matrix.nrows() - matrix.inv(nonstop=True).trace()


def volume_of(matrix: arb_mat) -> arb:
    """Σ ln(1 + λ/α), from the same."""
    return matrix.det().log()


def evidence(dual: Dual, settings: Table, optimum: Spectrum, floor: arb = _NO_FLOOR) -> arb:
    """L = αS − χ²/2 − ½ Σ ln(1 + λ/α). ALPS puts 2α/N for α here, where the spectrum is still that of α.

    The sum is costly and not negative, so it is left out if L is below `floor` even without it.
    """
    alpha = 2 * optimum.alpha / dual.rows if settings["rule"].startswith("alps") else optimum.alpha
    ceiling = alpha * optimum.entropy - optimum.chi2 / 2
    if ceiling < floor:
        return ceiling
    return ceiling - information(dual, optimum, alpha, volume_of) / 2


def likeliest(dual: Dual, settings: Table, falling: list[Spectrum]) -> int:
    """The greatest prior(α) exp(L). Few bits usually show it, however many digits the spectrum has."""

    def winner() -> int:
        scores: dict[int, arb] = {}
        for index, optimum in reversed(list(enumerate(falling))):
            prior = arb(number(settings["prior"], alpha=optimum.alpha)).log()
            best = max(scores.values(), key=arb.mid, default=_NO_FLOOR)
            scores[index] = prior + evidence(dual, settings, optimum, best - prior)
        return mesh.greatest(scores.items())

    if ctx.prec > _ROUGH_BITS:
        with suppress(Undecided), ctx.workprec(_ROUGH_BITS):
            return winner()
    return winner()


def along_grid(dual: Dual, settings: Table, multipliers: list[list[str]]) -> list[Spectrum]:
    return [dual.optimum(arb(a), y) for a, y in zip(numbers(settings["grid"]), multipliers, strict=True)]


def curve(optima: list[Spectrum]) -> dict[str, Vector]:
    return {
        "alphas": [optimum.alpha for optimum in optima],
        "chi2_curve": [optimum.chi2 for optimum in optima],
    }


def _root(dual: Dual, certificate: Table, equation: Callable[[Spectrum], arb]) -> Spectrum:
    """A continuous function with opposite signs at two α has a zero between them.

    The optimum is continuous in α, and so is h unless a point crosses the edge of the support. None does, as
    `log_ratio` has placed each on one side for the whole interval.
    """
    alphas, multipliers = [arb(text) for text in certificate["alphas"]], certificate["multipliers"]
    low, high = (equation(dual.optimum(a, y)) for a, y in zip(alphas, multipliers, strict=True))
    require(low < 0 < high or high < 0 < low, "the rule's equation is not proved to change sign")
    return dual.optimum(alphas[0].union(alphas[1]), multipliers[1])


def fixed(dual: Dual, settings: Table, certificate: Table) -> Spectrum:
    """Without data α only scales Q, and is 1 unless it is given."""
    (multipliers,) = certificate["multipliers"]
    return dual.optimum(
        arb(number(settings["value"] if dual.data else settings.get("value", 1))), multipliers
    )


def historic(dual: Dual, settings: Table, certificate: Table) -> Spectrum:
    """χ² = target. As χ² rises with α, there is no other root."""
    return _root(dual, certificate, lambda optimum: optimum.chi2 - number(settings.get("target", dual.rows)))


def classic(dual: Dual, settings: Table, certificate: Table) -> Spectrum:
    """−2αS = Σ λ/(α + λ). There may be other roots."""
    return _root(
        dual, certificate, lambda o: 2 * o.alpha * o.entropy + information(dual, o, o.alpha, good_of)
    )


def bryan(dual: Dual, settings: Table, certificate: Table) -> Spectrum:
    """The mean over the grid with weights prior(α) exp(L) Δα."""
    optima = along_grid(dual, settings, certificate["multipliers"])
    alphas = [optimum.alpha for optimum in optima]
    widths = {"trapezoid": trapezoid(alphas), "sum": [arb(1)] * len(alphas)}[settings["measure"]]
    levels = [evidence(dual, settings, optimum) for optimum in optima]
    top = max(value.mid() for value in levels)
    weights = times(widths, (number(settings["prior"], alpha=alpha) for alpha in alphas))
    weights = times(weights, ((value - top).exp() for value in levels))
    total = sum(weights)
    weights = [weight / total for weight in weights]

    def mean(vectors: list[Vector]) -> Vector:
        return adjoint(arb_mat(vectors), weights)

    ratio = dual.entropy.balanced(mean([[value.exp() for value in optimum.log_ratio] for optimum in optima]))
    require(all(u > 0 or u == 0 for u in ratio), "the mean spectrum is not resolved")
    log_ratio = [arb.neg_inf() if u == 0 else u.log() for u in ratio]
    multipliers, residuals = mean([o.multipliers for o in optima]), mean([o.residuals for o in optima])
    arrays = curve(optima) | {"probability": weights}
    total, parts = dual.entropy.total(log_ratio), list(zip(weights, optima, strict=True))
    return Spectrum(dot(weights, alphas), log_ratio, multipliers, residuals, total, arrays, parts=parts)


def chi2kink(dual: Dual, settings: Table, certificate: Table) -> Spectrum:
    """log₁₀α = c − offset/|d|, from a least-squares fit of log₁₀χ² = a + b σ(d (log₁₀α − c)), with σ logistic."""
    *multipliers, last = certificate["multipliers"]
    arrays = curve(along_grid(dual, settings, multipliers))
    x, y = ([value.log_base(10) for value in values] for values in arrays.values())

    def derivatives(point: Vector) -> tuple[Vector, arb_mat]:
        a, b, c, d = point
        jacobian, residuals, hessian = [], [], arb_mat(4, 4)
        for position, height in zip(x, y, strict=True):
            t = position - c
            s = 1 / (1 + (-d * t).exp())
            s1, s2 = s * (1 - s), s * (1 - s) * (1 - 2 * s)  # σ′ and σ″
            jacobian.append([1, s, -b * d * s1, b * t * s1])
            residuals.append(a + b * s - height)
            cd = -b * s1 - b * d * t * s2
            second = [
                [0] * 4,
                [0, 0, -d * s1, t * s1],
                [0, -d * s1, b * d * d * s2, cd],
                [0, t * s1, cd, b * t * t * s2],
            ]
            hessian += arb_mat(second) * residuals[-1]
        slopes = arb_mat(jacobian).transpose()
        return apply(slopes, residuals), slopes * slopes.transpose() + hessian

    fit = local_minimum(derivatives, certificate["kink_fit"])
    spectrum = dual.optimum(arb(10) ** (fit[2] - number(settings["offset"]) / abs(fit[3])), last)
    spectrum.arrays = arrays | {"kink_fit": fit}
    return spectrum


def on_mesh(dual: Dual, settings: Table, certificate: Table) -> Spectrum:
    """The optimum at the one α of the grid that the rule picks."""
    optima = along_grid(dual, settings, certificate["multipliers"])
    falling = optima if optima[0].alpha > optima[-1].alpha else optima[::-1]
    steps = pairwise(optimum.alpha for optimum in falling)
    require(all(high > low for high, low in steps), "the grid of α is not sorted")
    x, y = ([value.log_base(10) for value in values] for values in curve(falling).values())

    winners: dict[str, Callable[[], int]] = {
        "linefit": lambda: mesh.line_fit(x, y),
        "curvature": lambda: mesh.most_curved(x, y),
        "entropy": lambda: mesh.flattest(x, [optimum.entropy for optimum in falling]),
        "omegamaxent": lambda: mesh.tightest_circle(x, y),
        "likeliest": lambda: likeliest(dual, settings, falling),
        "alps_likeliest": lambda: likeliest(dual, settings, falling),
        "alps_chi2": lambda: mesh.nearest(
            [o.chi2 for o in falling], arb(number(settings.get("target", dual.rows)))
        ),
    }
    spectrum = falling[winners[settings["rule"]]()]
    spectrum.arrays = curve(optima)
    return spectrum


RULES = {rule.__name__: rule for rule in (fixed, historic, classic, bryan, chi2kink)} | {
    "alps_average": bryan
}
RULES |= dict.fromkeys(["linefit", "curvature", "entropy", "omegamaxent", "likeliest"], on_mesh)
RULES |= dict.fromkeys(["alps_likeliest", "alps_chi2"], on_mesh)
