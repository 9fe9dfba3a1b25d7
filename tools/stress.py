"""Draw problems across all kernels, entropies and rules, and pass each result to the checker.

python tools/stress.py 0 2000 [--others [KIND]...]
"""

import argparse
import random
import signal
import time
from collections import Counter
from fractions import Fraction

import numpy as np
from stress_others import OTHERS

import refmem
from refmem.arithmetic import Balls
from refmem.arithmetic.decimals import Enclosure
from refmem.checker.folder import check as accepts
from refmem.errors import GaveUp
from refmem.files.results import render
from refmem.methods.rules import RULES
from refmem.numerics.kernel import kernel_operator
from refmem.problem.entropies import ENTROPIES
from refmem.problem.kernels import KERNELS
from refmem.problem.spacings import SPACINGS

ORDERS = ["0.5", "0.1", "0.9", "1e-30", "1 - 1e-30", "1.5", "2", "3"]


def _size(rng, least, most):
    """Weighted to small sizes."""
    return round(least * (most / least) ** (rng.random() ** 2.2))


def _decades(rng, low, high):
    return Fraction(f"{10 ** rng.uniform(low, high):.2e}")


def _grid(rng, low, high, count):
    choice = rng.random()
    if choice < 0.12:
        return refmem.Range(high / 1000, high, count, "log")
    if choice < 0.3 and count >= 4:
        name, spacing = rng.choice(list(SPACINGS.items()))
        cut = {"cut": max(spacing.default, 2 * spacing.least(count))} if spacing.key == "cut" else {}
        return refmem.Range(low, high, count, name, cells=rng.random() < 0.3, **cut)
    return np.linspace(float(low), float(high), count) if choice < 0.4 else refmem.Range(low, high, count)


def _skeleton(rng):
    """The kernel, the grid and the data's points."""
    name, kind = rng.choice(list(KERNELS.items()))
    rows, count = _size(rng, 1, 300) + rng.choice([0, 0, 3, 8]), _size(rng, 2, 2000) + rng.choice([0, 10, 40])
    rows, count = min(rows, 300), min(count, 2000)
    beta, high = _decades(rng, -3, 3), Fraction(rng.randint(1, 30))
    low = rng.choice([-high, Fraction(0), -_decades(rng, -1, 1.477)])
    if kind.grows:
        beta = min(beta, 200 / max(-low, Fraction(1, 5)))  # the kernel grows to exp(200) at most
    if kind.pole_at_zero(False):
        low = high / 1000
    elif kind.is_one_sided and kind.axis == "matsubara":
        low = Fraction(0)
    omega = _grid(rng, low, high, count)
    options = {}
    if name == "formula":
        options["formula"] = rng.choice(
            ["exp(-(x/beta - omega/30)^2*40)", "cos(x*omega/beta)", "1/(1 + x*omega^2)"]
        )
    if name == "matrix":
        options["matrix"] = [[rng.randint(-3, 9) for _ in range(count)] for _ in range(rows)]
    kernel = refmem.Kernel(name, beta=beta, scale=rng.choice([1, 1, 1, -1]), **options)
    if kind.axis == "matsubara":
        return refmem.Problem(kernel, omega, refmem.Data(n=range(rows)))
    if kind.axis == "order":
        return refmem.Problem(kernel, omega, refmem.Data(range(min(rows, 60))))
    x = refmem.Range(0, beta, rows) if rows > 1 else [beta / 2]
    if rng.random() < 0.3:
        x = sorted(beta * Fraction(rng.randint(0, 1000), 1000) for _ in range(rows))
    return refmem.Problem(kernel, omega, refmem.Data(x))


def _truth(rng, omega, weights):
    """A few Gaussians and delta peaks, of unit norm."""
    rho = np.zeros(len(omega))
    for _ in range(rng.randint(1, 3)):
        centre = rng.choice(list(omega[omega >= min(0, omega[-1])]))
        width = np.ptp(omega) * rng.choice([1e-9, 0.02, 0.1, 0.3])
        peak = np.exp(-(((omega - centre) / width) ** 2))
        rho += peak / (weights @ peak) * rng.uniform(0.2, 1)
    return rho / (weights @ rho)


def _preblur(rng, problem, length, has_constraints):
    """The forms with a spline cost 201 kernels, so only small problems get them."""
    if rng.random() > 0.15 or len(problem.omega) > 400:
        return None
    kernel, is_small = problem.kernel, problem.rows * len(problem.omega) < 400 and len(problem.omega) >= 4
    is_regular = not (kernel.kind.given_as or kernel.kind.pole_at_zero(False))
    forms = ["triqs"] + ["ana_cont", "acflow"] * (is_small and is_regular and not has_constraints)
    return refmem.Preblur(f"{length * 10 ** rng.uniform(-3, -1):.2e}", rng.choice(forms))


def draw(seed):
    rng = random.Random(seed)
    problem = _skeleton(rng)
    unit = Fraction(10) ** rng.choice([0, 0, rng.randint(-30, 30)])
    noise = Fraction(10) ** -rng.randint(1, 12)
    with Balls(256) as balls:
        omega, weights = problem.omega.points(balls), problem.omega.quadrature(balls)
        mass = (
            weights
            * balls.array(_truth(rng, omega.astype(float), weights.astype(float)))
            * balls.number(unit)
        )
        ideal = kernel_operator(problem, balls).apply(mass)
        largest = max(balls.midpoints(abs(ideal))) + balls.number(unit / 10**200)
        size = abs(ideal) + largest / 10**12 if rng.random() < 0.5 else np.full(len(ideal), largest)
        error = size * balls.number(noise)
        misfit = 1000 if rng.random() < 0.12 else 1  # data that no spectrum fits
        value = ideal + error * balls.array([misfit * rng.gauss(0, 1) for _ in ideal])
        moments = np.array([mass.sum(), (mass @ omega * 99 + mass.sum() * omega.mean()) / 100])
        value, error, moments = (Enclosure(balls.midpoints(a)).decimals(20) for a in (value, error, moments))
    uncertainty = {"error": error}
    if len(value) <= 30 and rng.random() < 0.15:
        sigma, link = list(map(Fraction, error)), Fraction(rng.choice(["0.3", "0.9", "0.999"]))
        rows = [[a * b * link ** abs(i - j) for j, b in enumerate(sigma)] for i, a in enumerate(sigma)]
        uncertainty = {"covariance": rows}
    entropy = rng.choice(["shannon"] * 6 + ["renyi"] * 2 + list(ENTROPIES))
    rule = rng.choice([None] * 24 + ["historic"] * 6 + ["classic"] * 2 + list(RULES))
    scale = unit if ENTROPIES[entropy].gain(1) is None else 1
    alpha = refmem.Alpha(rule=rule) if rule else refmem.Alpha(_decades(rng, -8, 12) / scale)
    if rule and rule != "chi2kink" and RULES[rule].least_points > 1:
        alpha = refmem.Alpha(rule=rule, grid=refmem.Range(1 / (100 * scale), 10**5 / scale, 8, "log"))
    constraints = list(zip(("1", "omega"), moments, strict=True))[: rng.choice([0, 0, 0, 0, 1, 2])]
    shape = rng.choice([None, None, "exp(-omega^2/20)", "1/(1 + omega^2)"])
    return problem.replace(
        data=refmem.Data(problem.data.x, value, n=problem.data.n, opposite_sign=True, **uncertainty),
        model=refmem.Model(shape, norm=unit * rng.choice([1, 1, 1, 100, Fraction(1, 100)])),
        constraints=constraints,
        entropy=refmem.Entropy(entropy, rng.choice(ORDERS) if ENTROPIES[entropy].order is None else None),
        preblur=_preblur(rng, problem, np.ptp(omega.astype(float)), bool(constraints)),
        alpha=alpha,
        digits=_size(rng, 5, 500),
    )


def check(result):
    """Raise unless the checker accepts the result's folder."""
    return accepts(render(result).__getitem__)


def outcome(problem, method=refmem.solve):
    """The status, or the first words of the reason why there is no answer; anything else raises."""
    try:
        result = method(problem, certify=True)
    except GaveUp as reason:
        # For signed spectra, only equal rows or independent columns prove that none fits.
        if problem.entropy.kind.is_signed and "whose χ² reaches its target" in str(reason):
            return "no signed spectrum was found"
        raise
    except refmem.NoAnswer as reason:
        return " ".join(str(reason).split()[:4])
    if result.status != "assumed":
        check(result)
    return result.status


def draw_other(seed, kinds=()):
    """A small problem for one of the methods that `draw` leaves out, and the function that solves it."""
    rng = random.Random(seed)
    variant = OTHERS[rng.choice(kinds or list(OTHERS))]
    for problem in (draw(seed + 10**6 * k) for k in range(1, 1000)):
        is_small = problem.rows <= 24 and 4 <= len(problem.omega) <= 120
        is_quick = is_small and (problem.preblur is None or problem.preblur.is_on_grid)
        if is_quick and (found := variant(rng, problem.replace(digits=min(problem.digits, 60)))):
            return found


def _describe(problem):
    alpha, entropy = problem.alpha, problem.entropy
    return (
        f"{problem.kernel.type} {problem.rows} × {len(problem.omega)}, "
        f"{entropy.type} of order {float(entropy.eta):g}, "
        f"{problem.preblur.form if problem.preblur else 'no'} preblur, "
        f"α {(alpha and alpha.rule) or 'fixed'}, {len(problem.constraints)} constraints, {problem.digits} digits"
    )


def _time_out(*_):
    raise TimeoutError


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument(
        "--others", nargs="*", choices=OTHERS, help="other methods than a plain solve (default: all)"
    )
    parser.add_argument("--seconds", type=int, default=600, help="after which a problem counts as hung")
    arguments = parser.parse_args()
    signal.signal(signal.SIGPROF, _time_out)
    tally, times = Counter(), []
    for seed in range(arguments.first, arguments.first + arguments.count):
        problem, method = (
            (draw(seed), refmem.solve) if arguments.others is None else draw_other(seed, arguments.others)
        )
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, arguments.seconds)
        try:
            verdict = outcome(problem, method)
        except Exception as failure:
            verdict = "FAILED"
            print(f"seed {seed}: {method.__name__}: {failure!r}: {_describe(problem)}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        tally[verdict] += 1
        times.append((time.process_time() - start, seed))
    print(*(f"{count:6} {verdict}" for verdict, count in tally.most_common()), sep="\n")
    times.sort()
    print(
        f"median {times[len(times) // 2][0]:.2f} s; slowest:",
        *(f"{t:.0f} s (seed {s})" for t, s in times[-5:]),
    )
    raise SystemExit(tally["FAILED"] > 0)


if __name__ == "__main__":
    main()
