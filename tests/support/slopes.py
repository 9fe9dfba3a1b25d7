from flint import arb


def is_consistent(derivatives, point):
    """Whether the Hessian that `derivatives` gives is the difference quotient of its gradient."""
    step, point = arb(2) ** -60, [arb(x) for x in point]
    gradient, hessian = derivatives(point)
    moved = [derivatives([x + step * (j == k) for j, x in enumerate(point)])[0] for k in range(len(point))]
    quotients = [(row[i] - slope) / step for row in moved for i, slope in enumerate(gradient)]
    return all(abs(a - b) < 1e-9 for a, b in zip(quotients, hessian.entries(), strict=True))
