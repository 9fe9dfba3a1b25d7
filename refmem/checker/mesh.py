"""Which point of a mesh of α wins. The mesh runs from the largest α downwards; x is log₁₀α, and y is log₁₀χ²."""

from collections.abc import Iterable
from functools import partial

from flint import arb, arb_mat, ctx

from .balls import Vector, apply, dot, minus, require
from .minimum import local_minimum


def greatest(scores: Iterable[tuple[int, arb]]) -> int:
    """The point whose score is strictly above every other."""
    found = dict(scores)
    best = max(found, key=lambda k: found[k].mid())
    is_strict = all(score.is_finite() and (k == best or found[best] > score) for k, score in found.items())
    require(is_strict, "no point of the mesh is proved to win")
    return best


def nearest(values: Vector, target: arb) -> int:
    return greatest(enumerate(-abs(value - target) for value in values))


def line_fit(x: Vector, y: Vector) -> int:
    """Fit a line to the first i points and a constant to the rest; the point nearest to where the best pair cross."""
    misfits, crossings = {}, {}
    for i in range(2, len(x) - 2):
        mean_x, mean_y, level = (sum(part) / arb(len(part)) for part in (x[:i], y[:i], y[i:]))
        offsets = [value - mean_x for value in x[:i]]
        slope = dot(offsets, y[:i]) / dot(offsets, offsets)
        residuals = minus(y, [mean_y + slope * offset for offset in offsets] + [level] * len(y[i:]))
        misfits[i], crossings[i] = dot(residuals, residuals), mean_x + (level - mean_y) / slope
    return nearest(x, crossings[greatest((i, -misfit) for i, misfit in misfits.items())])


def most_curved(x: Vector, y: Vector) -> int:
    """The largest y″/(1 + y′²)^(3/2) against x/5, with the differences of TRIQS maxent."""

    def curvature(k: int) -> arb:
        before, after = (x[k] - x[k - 1]) / 5, (x[k + 1] - x[k]) / 5
        slope = ((y[k] - y[k - 1]) / before + (y[k + 1] - y[k]) / after) / 2
        return (y[k + 1] - 2 * y[k] + y[k - 1]) / (before * after) / (1 + slope * slope).sqrt() ** 3

    return greatest((k, curvature(k)) for k in range(1, len(x) - 1))


def flattest(x: Vector, entropy: Vector) -> int:
    inner = range(1, len(x) - 1)
    return greatest((k, -abs((entropy[k + 1] - entropy[k - 1]) / (x[k + 1] - x[k - 1]))) for k in inner)


def tightest_circle(x: Vector, y: Vector) -> int:
    """Against x/5, fit a circle to each point and its neighbours out to an arc length of 0.1 on each side.

    The winner has the largest signed curvature, at or after the point where the slope is largest.
    """
    points, slopes, curvatures = [(u / 5, v) for u, v in zip(x, y, strict=True)], {}, {}
    for k, (u, v) in enumerate(points):
        before, after = _arc(points[k::-1]), _arc(points[k:])
        if before and after:
            a, b, c = _circle([(p - u, q - v) for p, q in before + after[1:]])
            slopes[k], curvatures[k] = b, 2 * a / (1 + b * b - 4 * a * c).sqrt()
    steepest = greatest(slopes.items())
    return greatest((k, value) for k, value in curvatures.items() if k >= steepest)


def _arc(points: list[tuple[arb, arb]]) -> list[tuple[arb, arb]]:
    """The fewest leading points whose polygon is longer than 0.1; none if all are too few."""
    length = arb(0)
    for k in range(1, len(points)):
        step = minus(points[k], points[k - 1])
        length += dot(step, step).sqrt()
        if 10 * length > 1:
            return points[: k + 1]
        require(10 * length < 1, "the length of an arc is not told from 0.1")
    return []


def _circle(points: list[tuple[arb, arb]]) -> Vector:
    """The a, b and c for which the circle y = a(x² + y²) + bx + c is at a strict local minimum of squared distance.

    Newton's method finds it, from the least squares of that equation itself.
    """
    terms, derivatives = arb_mat([[x * x + y * y, x, 1] for x, y in points]), partial(_derivatives, points)

    def solved(matrix: arb_mat, vector: Vector) -> Vector:
        return [value.mid() for value in apply(matrix.inv(nonstop=True), vector)]

    guess = solved(terms.transpose() * terms, apply(terms.transpose(), [y for _, y in points]))
    for _ in range(ctx.prec.bit_length() - 3):
        gradient, hessian = derivatives(guess)
        guess = [value.mid() for value in minus(guess, solved(hessian, gradient))]
    return local_minimum(derivatives, [value.str(ctx.dps, radius=False) for value in guess])


def _derivatives(points: list[tuple[arb, arb]], circle: Vector) -> tuple[Vector, arb_mat]:
    """Of ½ Σ d². With n² = 1 + b² − 4ac, a point's signed distance d solves a d² + n d = a(x² + y²) + bx + c − y."""
    a, b, c = circle
    n = (1 + b * b - 4 * a * c).sqrt()
    n1 = arb_mat([[-2 * c, b, -2 * a]]) / n  # its gradient, and then its Hessian
    n2 = (arb_mat([[0, 0, -2], [0, 1, 0], [-2, 0, 0]]) - n1.transpose() * n1) / n
    gradient, hessian = arb_mat(1, 3), arb_mat(3, 3)
    for x, y in points:
        miss = a * (x * x + y * y) + b * x + c - y
        s = (n * n + 4 * a * miss).sqrt()  # = 2ad + n
        d = 2 * miss / (s + n)
        d1 = (arb_mat([[x * x + y * y - d * d, x, 1]]) - n1 * d) / s
        mixed = (arb_mat([[2 * d, 0, 0]]) + n1 + d1 * a).transpose() * d1
        gradient += d1 * d
        hessian += d1.transpose() * d1 - (mixed + mixed.transpose() + n2 * d) * (d / s)
    return gradient.entries(), hessian
