"""Problems of any size for the speed table and the benchmarks, and the multiple-precision peers."""

import random
from functools import cached_property

import mpmath as mp
import numpy as np

import refmem
from refmem.arithmetic import Mpmath
from refmem.numerics.kernel import kernel_operator
from refmem.problem.kernels import KERNELS


def laplace(rows, count, digits=50):
    """The kernel of Figure 1 of the extended-MEM paper."""
    omega = refmem.Grid(refmem.Range(-10, 20, count), "rectangle")
    return refmem.Problem(
        "laplace", omega, refmem.Data(refmem.Range(f"6.1/{rows}", "6.1", rows)), digits=digits
    )


def _peaks(on_both_sides):
    return [refmem.Gaussian(-1 if on_both_sides else 3, "0.5", "0.45"), refmem.Gaussian("1.5", "0.4", "0.55")]


def two_peaks(rows, count, kernel="fermionic", beta=10, **fields):
    """A mild problem that double precision gets right to about nine digits."""
    kind = KERNELS[kernel]
    x = refmem.Range(0, rows - 1 if kind.axis == "order" else beta, rows)
    points = refmem.Data(n=range(rows)) if kind.axis == "matsubara" else refmem.Data(x)
    signed = not (kind.is_one_sided or kind.given_as)
    omega = refmem.Range(-5 if signed else "0.01", 5, count)
    given = refmem.Kernel(kernel, beta, formula="exp(-(x - 2*omega)^2)" if kernel == "formula" else None)
    problem = refmem.mock_data(
        refmem.Problem(given, omega, points, alpha=10), _peaks(signed), absolute="1e-3", digits=16
    )
    return problem.replace(**fields)


def drawn(seed):
    """Two peaks under one of the usual kernels, at a drawn size, temperature, noise and α."""
    rng = random.Random(seed)
    usual = [
        "bosonic",
        "laplace",
        *["fermionic-matsubara"] * 2,
        "cosh",
        "bosonic-matsubara",
        "fermionic-symmetric",
    ]
    kind = KERNELS[rng.choice(["fermionic"] * 4 + usual)]
    rows, count = rng.choice([20, 32, 45, 64, 100, 180, 300]), rng.choice([101, 200, 301, 500, 801, 1200])
    beta, end = rng.choice([2, 5, 10, 20, 40, 100]), rng.choice([4, 5, 8, 10])
    noise, alpha = rng.choice([1e-2, 1e-3, 1e-3, 1e-4, 1e-5]), rng.choice([1, 10, 10, 100])
    omega = np.linspace(0.01 if kind.is_one_sided else -end, end, count)
    if rng.random() < 0.25:
        omega = end * np.sinh(2 * omega / end) / np.sinh(2)
    points = {"n": range(rows // 2)} if kind.axis == "matsubara" else {"x": np.linspace(0, beta, rows)}
    problem = refmem.Problem(refmem.Kernel(kind.name, beta), omega, refmem.Data(**points), alpha=alpha)
    problem = refmem.mock_data(problem, _peaks(not kind.is_one_sided), absolute=noise, digits=16)
    if rng.random() < 0.2 and rows <= 100:
        index = np.arange(problem.rows)
        covariance = noise**2 * 0.5 ** abs(index[:, None] - index)
        return problem.replace(data=refmem.Data(value=problem.data.value, covariance=covariance, **points))
    return problem


def uneven(problem, x=False, omega=False):
    """With x rounded to 12 digits, as files have it, and with an ω grid that is dense in the middle."""
    if x:
        data = problem.data
        problem = problem.replace(
            data=refmem.Data([f"{float(point):.12g}" for point in data.x], data.value, data.error)
        )
    if omega:
        points = 5 * np.sinh(np.linspace(-2, 2, len(problem.omega))) / np.sinh(2)
        problem = problem.replace(omega=refmem.Grid([f"{point:.10g}" for point in points]))
    return problem


class Arrays:
    """What a user of a double-precision code holds: two peaks under the fermionic kernel."""

    BETA, ALPHA = 10, 10

    def __init__(self, rows, count, uneven=False, noise=1e-3):
        self.tau, self.omega = np.linspace(0, self.BETA, rows), np.linspace(-5, 5, count)
        if uneven:
            self.tau = self.BETA * np.sin(self.tau * np.pi / (2 * self.BETA)) ** 2
            self.omega = 5 * np.sinh(0.4 * self.omega) / np.sinh(2)
        self.kernel = np.exp(-self.tau[:, None] * self.omega) / (1 + np.exp(-self.BETA * self.omega))
        peaks = 0.36 * np.exp(-2 * (self.omega + 1) ** 2) + 0.55 * np.exp(-3.125 * (self.omega - 1.5) ** 2)
        weights = np.convolve(np.diff(self.omega), [0.5, 0.5])
        self.error = np.full(rows, noise)
        self.data = self.kernel @ (weights * peaks) + np.random.default_rng(0).normal(0, self.error)
        self.texts = [[f"{x:.12g}" for x in array] for array in (self.tau, self.omega, self.data, self.error)]

    @cached_property
    def cells(self):
        return [[f"{entry:.12g}" for entry in row] for row in self.kernel.tolist()]

    @cached_property
    def samples(self):
        return np.random.default_rng(0).normal(self.data, 1e-3 * 2000**0.5, (2000, len(self.tau)))

    def problem(self, form="arrays", **fields):
        """A new problem, whose grids are "arrays", "ranges" or "decimals", whose kernel is a "matrix", "cells" of
        text or a "formula", or whose errors are "correlated" or come from "samples"."""
        tau, omega, *data = (
            self.texts if form == "decimals" else (self.tau, self.omega, self.data, self.error)
        )
        kernel, stated = (
            refmem.Kernel("fermionic", self.BETA),
            dict(zip(("value", "error"), data, strict=True)),
        )
        if form == "ranges":
            tau, omega = refmem.Range(0, self.BETA, len(tau)), refmem.Range(-5, 5, len(omega))
        elif form in ("matrix", "cells"):
            kernel = self.kernel if form == "matrix" else self.cells
        elif form == "formula":
            kernel = refmem.Kernel("formula", self.BETA, formula="exp(-x*omega)/(1 + exp(-beta*omega))")
        elif form == "correlated":
            index = np.arange(len(tau))
            stated = {"value": self.data, "covariance": 1e-6 * 0.7 ** abs(index[:, None] - index)}
        elif form == "samples":
            stated = {"samples": self.samples}
        return refmem.Problem(kernel, omega, refmem.Data(tau, **stated), **{"alpha": self.ALPHA} | fields)

    def kernel_file(self, folder, name):
        """A problem file whose kernel is in a file of that name, as `np.save` or `np.savetxt` writes it."""
        (np.save if name.endswith(".npy") else np.savetxt)(folder / name, self.kernel)
        np.savetxt(folder / "data.txt", np.c_[self.tau, self.data, self.error])
        path = folder / "own.toml"
        path.write_text(
            f'kernel = {{ type = "matrix", file = "{name}" }}\n'
            f"omega = {{ min = -5, max = 5, count = {len(self.omega)} }}\n"
            f'data.file = "data.txt"\nalpha.value = {self.ALPHA}\n'
        )
        return path


def from_doubles(problem, inputs):
    """A new problem from its `inputs`, as a user of a double-precision code would state it."""
    points = {"x": inputs.x} if problem.data.n is None else {"n": problem.data.n}
    noise = {"error": inputs.error} if inputs.covariance is None else {"covariance": inputs.covariance}
    return refmem.Problem(
        problem.kernel, inputs.omega, refmem.Data(value=inputs.data, **points, **noise), alpha=problem.alpha
    )


def samples_file(folder, count, points):
    """A problem file whose data are so many Monte Carlo samples, as `np.savetxt` writes them."""
    mean = np.exp(-np.linspace(0, 5, points))
    np.savetxt(folder / "samples.txt", np.random.default_rng(0).normal(mean, mean / 100, (count, points)))
    path = folder / "samples.toml"
    path.write_text(
        'kernel.type = "laplace"\nomega = { min = 0, max = 5, count = 101 }\n'
        f'[data]\nsamples = "samples.txt"\nx = {{ min = 0, max = 5, count = {points} }}\n'
    )
    return path


def least_bits(basis):
    """What a backward-stable SVD needs for the same digits: theirs, and the condition number's."""
    values = basis.singular_values
    return int(basis.digits * np.log2(10) + mp.log(values[0] / values[-1], 2)) + 1


def _transposed_kernel(problem, bits):
    with Mpmath(bits) as arithmetic:
        return kernel_operator(problem, arithmetic).dense().T


def flamp_svd(problem, bits):
    """A call that does the SVD alone; the kernel is built beforehand."""
    import flamp
    import gmpy2

    with gmpy2.context(precision=bits):
        matrix = np.frompyfunc(lambda entry: gmpy2.mpfr(mp.nstr(entry, bits // 3)), 1, 1)(
            _transposed_kernel(problem, bits)
        )

    def run():
        with gmpy2.context(precision=bits):
            return flamp.svd(matrix, full_matrices=False)

    return run


def mpmath_svd(problem, bits):
    with mp.workprec(bits):
        matrix = mp.matrix(_transposed_kernel(problem, bits).tolist())

    def run():
        with mp.workprec(bits):
            return mp.svd_r(matrix)

    return run
