"""Plant known faults in a small MaxEnt code, and count how often the audit names them.

python tools/planted_faults.py [--first SEED] [--count N] [--verbose]

Each seed draws a problem and one fault or two. The code here shares nothing with refmem's solvers or its audit: it
really stops early, computes in float32, and prints. The outcome of a seed is

wrong   a cause, a convention or a rank is named that was not planted;
right   otherwise, if `cause` is that of the largest planted fault (or of one that is at least half as large);
whole   right, and the smaller fault is found too, unless it is lost in the rounding beside it;
missed  the rest.
"""

import argparse
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy import optimize
from scipy.ndimage import gaussian_filter1d

import refmem
from refmem import Data, Gaussian, Kernel, Problem, Range
from refmem.audit.blame import NearbySolutions

COLUMNS = ("seeds", "right", "whole", "missed", "wrong")
VISIBLE = 1e-9  # of the peak: a fault that does less is drawn again


def draw_problem(random):
    name = str(random.choice(["fermionic", "fermionic", "laplace", "fermionic-matsubara"]))
    beta, rows, count = (
        int(random.integers(4, 13)),
        int(random.integers(8, 25)),
        int(random.integers(20, 41)) * 2 + 1,
    )
    low, high = (0, 6) if name == "laplace" else (-5, 5)
    omega = Range(low, high, count)
    if random.random() < 0.3:
        omega = low + (high - low) * (np.sinh(np.linspace(-1.5, 1.5, count)) / np.sinh(1.5) + 1) / 2
    points = (
        Data(n=range(rows // 2)) if "matsubara" in name else Data(Range(0, 4 if low == 0 else beta, rows))
    )
    centres = low + (high - low) * np.array([random.uniform(0.25, 0.45), random.uniform(0.55, 0.75)])
    peaks = [Gaussian(centre, random.uniform(0.3, 0.7), random.uniform(0.3, 0.8)) for centre in centres]
    model = (
        refmem.Model(f"exp(-(omega - {(low + high) / 2})^2/18)/7")
        if random.random() < 0.3
        else refmem.Model()
    )
    kernel = Kernel(name) if name == "laplace" else Kernel(name, beta)
    skeleton = Problem(kernel, omega, points, model, alpha=10 ** random.uniform(0, 2), digits=20)
    noise = 10 ** random.uniform(-3.5, -2)
    relative = noise * 3 if random.random() < 0.5 else 0
    return refmem.mock_data(
        skeleton, peaks, absolute=noise, relative=relative, seed=int(random.integers(2**31))
    )


def kernel_at(kind, x, omega, beta):
    if kind == "laplace":
        return np.exp(-np.outer(x, omega))
    if kind == "fermionic":
        return np.exp(-np.outer(x, omega)) / (1 + np.exp(-beta * omega))
    values = 1 / (1j * x[:, None] - omega)
    return np.vstack([values.real, values.imag])


def newton(rows, data, model, alpha, steps=400):
    """Damped Newton steps on the multipliers, in the precision of the arrays. Yields each x = wρ."""
    z, x = np.zeros_like(data), model
    for _ in range(steps):
        gradient = rows @ x - data + alpha * z
        left, values, _ = np.linalg.svd(rows * np.sqrt(x))
        curvatures = np.pad(values**2, (0, len(z) - len(values))) + alpha
        step = -left @ (gradient @ left / curvatures)
        change = abs(step @ rows).max()
        for _ in range(60):
            trial = model * np.exp((z + step) @ rows)
            if change < 1e-2 or (rows @ trial - data + alpha * (z + step)) @ step < -(gradient @ step) / 2:
                break
            step = step / 2
        z, x = z + step, trial
        yield x
        if change < np.finfo(x.dtype).eps ** 0.5 / 10:
            return


def levenberg(rows, data, model, alpha):
    """Bryan's steps in the singular space, with the damping that his bound on their length asks for."""
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    u, x = np.zeros_like(values), model
    for _ in range(300):
        metric = right * x @ right.T
        force = -alpha * u - values * ((rows @ x - data) @ left)
        for damping in [0, *alpha * 4.0 ** np.arange(30)]:
            step = np.linalg.solve(values[:, None] ** 2 * metric + (alpha + damping) * np.eye(len(u)), force)
            if step @ metric @ step < model.sum() / 5:
                break
        u = u + step
        x = model * np.exp(u @ right)
        yield x


def quasi_newton(rows, data, model, alpha):
    """SciPy's L-BFGS on the multipliers."""
    scale, iterates = 1 / np.linalg.norm(rows * np.sqrt(model), 2), []

    def dual(y):
        z = y * scale
        x = model * np.exp(np.minimum(z @ rows, 200))
        return x.sum() + alpha * z @ z / 2 - data @ z, (rows @ x + alpha * z - data) * scale

    def keep(y):
        iterates.append(model * np.exp(y * scale @ rows))

    optimize.minimize(dual, 0 * data, jac=True, method="L-BFGS-B", callback=keep, options={"maxiter": 300})
    return iterates


def in_span(rows, data, model, alpha, functions, start):
    """The optimum with ln(ρ/m) in a span: a trust region, and then Newton's steps."""

    def parts(b):
        x = model * np.exp(log := functions @ b)
        misfit = rows @ x - data
        pull = alpha * log + misfit @ rows
        image = rows * x @ functions
        hessian = functions.T * (x * (pull + alpha)) @ functions + image.T @ image
        return alpha * (x @ log - x.sum()) + misfit @ misfit / 2, (x * pull) @ functions, hessian

    b = np.linalg.lstsq(functions * start[:, None] ** 0.5, np.log(start / model) * start**0.5, rcond=None)[0]
    b = optimize.minimize(
        lambda b: parts(b)[:2], b, jac=True, hess=lambda b: parts(b)[2], method="trust-exact"
    ).x
    for _ in range(4):
        b = b - np.linalg.solve(*parts(b)[:0:-1])
    return model * np.exp(functions @ b)


@dataclass(frozen=True)
class Code:
    """The stages of a run, each of which a fault may alter."""

    p: refmem.Inputs
    kind: str
    kernel_cut: object = None
    functions: object = None
    search: object = None
    stop: float = 0.0
    precision: type = np.float64
    afterwards: tuple = ()

    def given(self, **changes):
        return replace(self, p=replace(self.p, **changes))

    def then(self, step):
        return replace(self, afterwards=(*self.afterwards, step))

    def run(self):
        p = self.p
        kernel = self.kernel_cut(p) if self.kernel_cut else p.kernel
        tables = kernel / p.error[:, None], p.data / p.error, p.weights * p.model
        rows, data, model = (table.astype(self.precision) for table in tables)
        *_, x = newton(rows, data, model, self.precision(p.alpha))
        if self.functions:
            x = in_span(rows, data, model, p.alpha, self.functions(p), x)
        if self.search:
            for iterate in self.search(rows, data, model, p.alpha):
                if abs(iterate - x).max() < self.stop * x.max():
                    break
            x = iterate
        rho = (x / p.weights.astype(self.precision)).astype(float)
        for step in self.afterwards:
            rho = step(rho)
        return rho


@dataclass(frozen=True)
class Fault:
    """`names` are the conventions by which the audit may rightly call it."""

    label: str
    cause: str
    plant: object
    names: tuple = ()
    rank: int | None = None
    part: str = field(default="")


def convention(random, p):
    by = float(10 ** (random.choice([-1, 1]) * random.uniform(0.02, 1.5)))
    rows, steps, point = len(p.data), float(random.choice([-1, -0.5, 0.5, 1])), int(random.choice([0, -1]))
    longer = np.concatenate([[2 * p.omega[0] - p.omega[1]], p.omega, [2 * p.omega[-1] - p.omega[-2]]])
    shifted = np.interp(np.arange(len(p.omega)) + steps, np.arange(-1, len(p.omega) + 1), longer)
    kept = np.tile(p.x != p.x[point], rows // len(p.x))

    def fault(label, part, plant, *names):
        return Fault(label, "convention", plant, names or (label,), part=part)

    def times(label, part, factor, *names):
        return fault(label, part, lambda c: c.given(**{part: getattr(c.p, part) * factor}), *names)

    faults = [
        times("a factor on α", "alpha", by),
        times("a factor on α", "alpha", by),
        times("α times N", "alpha", rows),
        fault("χ² without the half", "alpha", lambda c: c.given(error=c.p.error / math.sqrt(2))),
        fault("a factor on ρ", "output", lambda c: c.then(lambda rho: rho * by)),
        fault("a factor on ρ", "output", lambda c: c.then(lambda rho: rho * by)),
        fault("weights folded into ρ", "output", lambda c: c.then(lambda rho: rho * p.weights)),
        fault("ρ's sign", "output", lambda c: c.then(np.negative)),
        fault("ω reversed", "order", lambda c: c.then(np.flip)),
        times("a factor on the model", "model", by),
        times("model without weights", "model", 1 / p.weights),
        times("the kernel over π", "kernel", 1 / math.pi),
        fault("a shifted grid", "kernel", lambda c: c.given(kernel=kernel_at(c.kind, p.x, shifted, p.beta))),
        fault("a shifted grid", "kernel", lambda c: c.given(kernel=kernel_at(c.kind, p.x, shifted, p.beta))),
        fault("other weights", "weights", lambda c: c.given(weights=np.gradient(p.omega))),
        fault("other weights", "weights", lambda c: c.given(weights=np.diff(longer)[1:])),
        fault(
            "a datum left out",
            "kernel",
            lambda c: c.given(kernel=c.p.kernel[kept], data=c.p.data[kept], error=c.p.error[kept]),
        ),
    ]
    return faults[random.integers(len(faults))]


def svd_cut(random, p):
    rank, is_whitened = int(random.integers(4, min(len(p.data), 14))), random.random() < 0.5

    def kernel_cut(p):
        units = p.error[:, None] if is_whitened else 1
        left, values, right = np.linalg.svd(p.kernel / units, full_matrices=False)
        return units * (left[:, :rank] * values[:rank] @ right[:rank])

    label = "a cut of the whitened kernel" if is_whitened else "a cut of the kernel"
    return Fault(label, "cut", lambda c: replace(c, kernel_cut=kernel_cut), rank=rank)


def search_space(random, p):
    size, is_fourier = int(random.integers(2, 5)) * 2 + 1, random.random() < 0.5

    def functions(p):
        if not is_fourier:
            return np.linalg.svd(p.kernel)[2][: min(size, len(p.data) - 2)].T
        phase = 2 * np.pi * (p.omega - p.omega[0]) / np.ptp(p.omega) * (1 - 1 / len(p.omega))
        waves = np.outer(phase, np.arange(1, size // 2 + 1))
        return np.column_stack([phase**0, np.sin(waves), np.cos(waves)])

    return Fault("a search space", "space", lambda c: replace(c, functions=functions))


def early_stop(random, p):
    search, stop = [newton, levenberg, quasi_newton][random.integers(3)], 10 ** random.uniform(-6, -0.5)
    return Fault("an early stop", "optimiser", lambda c: replace(c, search=search, stop=stop))


def rounding(random, p):
    form = str(random.choice([f".{random.integers(3, 9)}e", f".{random.integers(4, 9)}f", "g"]))

    def printed(rho):
        return np.array([float(format(value, form)) for value in rho])

    def rounded_inputs(c):
        return c.given(
            **{name: getattr(c.p, name).astype("f").astype(float) for name in ("kernel", "data", "error")}
        )

    faults = [
        Fault("few printed digits", "rounding", lambda c: c.then(printed)),
        Fault("few printed digits", "rounding", lambda c: c.then(printed)),
        Fault("a run in float32", "rounding", lambda c: replace(c, precision=np.float32), part="run"),
        Fault("inputs in float32", "rounding", rounded_inputs, part="run"),
    ]
    return faults[random.integers(len(faults))]


def unknown(random, p):
    size, noise = 10 ** random.uniform(-4, -1), random.normal(size=len(p.omega))
    shake, wave = (
        random.normal(size=len(p.data)),
        np.cos(random.uniform(1, 6) * p.omega + random.uniform(0, 6)),
    )
    plants = {
        "a ripple on ρ": lambda c: c.then(lambda rho: rho * (1 + size * wave)),
        "noise on ρ": lambda c: c.then(lambda rho: rho * (1 + size * noise)),
        "a broadened ρ": lambda c: c.then(lambda rho: gaussian_filter1d(rho, 0.3 + 10 * size)),
        "a background": lambda c: c.then(lambda rho: rho + size * abs(rho).max()),
        "a clipped tail": lambda c: c.then(lambda rho: rho * (abs(rho) > size * abs(rho).max())),
        "another model": lambda c: c.given(model=c.p.model * np.exp(-10 * size * (p.omega / 3) ** 2)),
        "other x": lambda c: c.given(kernel=kernel_at(c.kind, p.x * (1 - size / 10), p.omega, p.beta)),
        "other data": lambda c: c.given(data=c.p.data + 10 * size * c.p.error * shake[: len(c.p.data)]),
        "other errors": lambda c: c.given(error=c.p.error * np.exp(5 * size * shake[: len(c.p.data)])),
    }
    label = str(random.choice(list(plants)))
    return Fault(label, "unexplained", plants[label], part="kernel" * (label == "other x"))


# Each in the order in which the audit adds the causes.
PLANS = [
    *[(convention,)] * 4,
    *[(svd_cut,), (early_stop,), (rounding,)] * 2,
    *[(unknown,)] * 3,
    (search_space,),
    *[(convention, convention), (convention, svd_cut)] * 2,
    (convention, rounding),
    (svd_cut, rounding),
    (convention, early_stop),
    (svd_cut, early_stop),
    (early_stop, rounding),
]


def planted(seed):
    """The truth, the faulty spectrum, and each fault with how far it moved ρ."""
    random = np.random.default_rng(seed)
    plan = PLANS[random.integers(len(PLANS))]
    while True:
        problem = draw_problem(random)
        truth = refmem.solve(problem)
        p, true = refmem.Oracle(truth).inputs, truth.rho.float64
        faults = [draw(random, p) for draw in plan]
        parts = [fault.part for fault in faults if fault.part]
        if len(set(parts)) < len(parts) or ("run" in parts and early_stop in plan):
            continue
        code, sizes = Code(p, problem.kernel.type), []
        with np.errstate(all="ignore"):
            try:
                spectra = [code.run(), *((code := fault.plant(code)).run() for fault in faults)]
            except ValueError:
                continue
            sizes = [abs(new - old).max() / true.max() for old, new in pairwise(spectra)]
        is_sound = abs(spectra[0] - true).max() < VISIBLE / 100 * true.max()
        if is_sound and all(VISIBLE < size < 1e3 for size in sizes):
            return truth, spectra[-1], list(zip(faults, sizes, strict=True))


def outcome(blame, faults):
    causes = {fault.cause for fault, _ in faults}
    names = [name for fault, _ in faults for name in fault.names]
    ranks = [fault.rank for fault, _ in faults if fault.rank]
    named = {blame.cause, *(cause for cause, share in blame.shares.items() if share > VISIBLE)}
    found = [suspect.name for suspect in blame.conventions]
    if named - causes - {"unexplained"} or set(found) - set(names) or blame.rank not in (None, *ranks):
        return "wrong"
    largest = max(size for _, size in faults)
    leading = {fault.cause for fault, size in faults if size > largest / 2}
    # A fault that is smaller than the rounding beside it leaves no trace.
    noise = 3 * max((size for fault, size in faults if fault.cause == "rounding"), default=0)
    seen = [fault for fault, size in faults if size > noise or fault.cause == "rounding"]
    is_whole = all(fault.cause in named and set(fault.names) <= set(found) for fault in seen)
    return "missed" if blame.cause not in leading else "whole" if is_whole else "right"


def trial(seed):
    truth, rho, faults = planted(seed)
    blame = NearbySolutions(truth).blame(rho)
    return outcome(blame, faults), faults, blame


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=10_000, metavar="SEED")
    parser.add_argument("--count", type=int, default=500, metavar="N")
    parser.add_argument("--verbose", action="store_true", help="show each seed that is not whole")
    arguments = parser.parse_args()
    table = defaultdict(Counter)
    for seed in range(arguments.first, arguments.first + arguments.count):
        verdict, faults, blame = trial(seed)
        for row in (" + ".join(fault.cause for fault, _ in faults), "all"):
            table[row].update(["seeds", verdict, *["right"] * (verdict == "whole")])
        if arguments.verbose and verdict != "whole":
            shares = {cause: f"{share:.0e}" for cause, share in blame.shares.items() if share}
            planted_ones = [f"{fault.label} {fault.rank or ''} {size:.0e}" for fault, size in faults]
            print(seed, verdict, planted_ones, shares, [s.explanation for s in blame.suspects], flush=True)
    print("| planted |", " | ".join(COLUMNS), "|\n|---|" + "--:|" * len(COLUMNS))
    for row in sorted(table, key=lambda row: (row == "all", "+" in row, row)):
        print("|", row, "|", " | ".join(str(table[row][column]) for column in COLUMNS), "|")


if __name__ == "__main__":
    main()
