"""The textbook formulas in plain mpmath. They share no code with refmem's arithmetic, solvers or proofs."""

from fractions import Fraction

import mpmath as mp

KERNELS = {
    "laplace": lambda x, w, b: mp.exp(-w * x),
    "cosh": lambda x, w, b: mp.exp(-w * x) + mp.exp(-w * (b - x)),
    "thermal": lambda x, w, b: mp.cosh(w * (x - b / 2)) / mp.sinh(b * w / 2),
    "bosonic": lambda x, w, b: w * mp.cosh(w * (x - b / 2)) / mp.sinh(b * w / 2) if w else 2 / b,
    "fermionic": lambda x, w, b: mp.exp(-w * x) / (1 + mp.exp(-b * w)),
    "fermionic-matsubara": lambda x, w, b: 1 / (1j * x - w),
    "bosonic-matsubara": lambda x, w, b: w**2 / (w**2 + x**2) if x else mp.mpf(1),
}
_OPERATIONS = {
    "Add": mp.fadd,
    "Sub": mp.fsub,
    "Mult": mp.fmul,
    "Div": mp.fdiv,
    "Pow": mp.power,
    "abs": mp.fabs,
}


def number(exact, **variables):
    """The value of a Fraction or of a parsed formula."""
    node = getattr(exact, "tree", exact)
    if isinstance(node, Fraction):
        return mp.mpf(node.numerator) / node.denominator
    if isinstance(node, str):
        return +mp.pi if node == "pi" else variables[node]
    name, *operands = node
    return (_OPERATIONS.get(name) or getattr(mp, name))(*(number(part, **variables) for part in operands))


def grid(problem):
    """ω, w and m."""
    omega = [number(value) for value in problem.omega.values]
    rule, model = problem.omega.weights, problem.model
    if rule == "rectangle":
        weights = [(omega[-1] - omega[0]) / (len(omega) - 1)] * len(omega)
    elif rule == "trapezoid":
        weights = [(b - a) / 2 for a, b in zip(omega[:1] + omega[:-1], omega[1:] + omega[-1:], strict=True)]
    else:
        weights = [number(weight) for weight in rule]
    if model.values is not None:
        shape = [number(value) for value in model.values]
    else:
        shape = [number(model.formula or Fraction(1), omega=w) for w in omega]
    factor = number(model.norm) / mp.fdot(weights, shape) if model.norm else 1
    return omega, weights, [factor * value for value in shape]


def kernel(problem):
    """K as a list of rows, real parts first."""
    if problem.data is None:
        return []
    given, omega = problem.kernel, grid(problem)[0]
    beta, points = given.beta and number(given.beta), [number(x) for x in problem.x]
    if given.type == "matrix":
        rows = [[number(entry) for entry in row] for row in given.matrix]
    elif given.type == "formula":
        rows = [[number(given.formula, x=x, omega=w, beta=beta) for w in omega] for x in points]
    else:
        rows = [[KERNELS[given.type](x, w, beta) for w in omega] for x in points]
    parts = (mp.re, mp.im) if given.is_complex else (mp.re,)
    return [[number(given.scale) * part(entry) for entry in row] for part in parts for row in rows]


def covariance(data):
    if data.covariance is not None:
        return [[number(entry) for entry in row] for row in data.covariance]
    errors = [number(error) for error in data.error]
    return [[error**2 * (i == j) for j in range(len(errors))] for i, error in enumerate(errors)]


def optimality_defect(result):
    """How far a printed spectrum is from meeting the conditions for the optimum, in units of its last digit.

    The conditions are Kwρ − D + αCy = 0, the constraints, and −s′(ρ/m) = Kᵀy + Σ ν c. Each is compared with what
    rounding to the printed digits can cause, so a right answer gives a defect of order one or less.
    """
    problem = result.problem
    with mp.workdps(2 * problem.digits + 80):
        omega, weights, model = grid(problem)
        rows = kernel(problem)
        targets = [number(value) for value in problem.data.value] if rows else []
        ridge = [[result.alpha * entry for entry in row] for row in covariance(problem.data)] if rows else []
        for constraint in problem.constraints:
            rows.append([number(constraint.formula, omega=w) for w in omega])
            targets.append(number(constraint.value))
            ridge.append([])
        rho, multipliers = list(result.rho), list(result.multipliers)
        unit, zero = mp.mpf(10) ** (1 - problem.digits), mp.mpf(10) ** -300
        rounding = max([abs(y) * unit for y in multipliers] + [zero])
        defects = [0]
        for row, target, coupling in zip(rows, targets, ridge, strict=True):
            terms = [k * w * value for k, w, value in zip(row, weights, rho, strict=True)]
            allowed = unit * mp.norm(terms, 1) + zero * mp.fdot(map(abs, row), weights)
            allowed += 2 * rounding * mp.fsum(coupling, absolute=True)
            residual = mp.fsum(terms) - target + mp.fdot(zip(coupling, multipliers, strict=False))
            defects.append(abs(residual) / allowed if residual else 0)
        excess = number(problem.entropy.eta) - 1
        for index, value in enumerate(rho):
            gain = model[index] if problem.entropy.type == "br" else 1
            column = [gain * row[index] for row in rows]
            log_ratio = mp.log(max(value, zero) / model[index])
            wanted = mp.expm1(excess * log_ratio) / excess if excess else log_ratio
            miss = mp.fdot(column, multipliers) - wanted
            allowed = rounding * mp.fsum(column, absolute=True) + unit * mp.exp(excess * log_ratio)
            defects.append((abs(miss) if value else max(miss, 0)) / allowed)
        return float(max(defects))
