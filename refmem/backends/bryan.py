"""Bryan's search in the singular space of the kernel, in any arithmetic.

Kernel and data are whitened first, which leaves the space as it is and keeps small errors from being lost in
the SVD. With K = V Σ Uᵀ and x = wρ = w m exp(U u), the optimum has α u + g = 0, and a
Levenberg–Marquardt step solves

    ((α + μ) 1 + Σ² T) δu = −α u − g,    g = Σ Vᵀ (K x − D),    T = Uᵀ diag(x) U.

μ keeps δuᵀ T δu below the spectrum's weight, as Bryan has it. Two safeguards are added: a step must lower the
convex dual function, and α comes down from where the model fits, so that each search starts near its answer.
"""

import math

import numpy as np

from refmem.arithmetic import Arithmetic, Array, Scalar
from refmem.progress import report

from .svd import Decomposition

STEPS = 2000
_COOLING = 8
_NEAR = 0.01  # a relative change below this is within the range of Newton's method
_TRIALS = 100  # values of μ for one step
_LARGEST_EXPONENT = 700


def cooling(alpha: Scalar, pull: Array) -> list[Scalar]:
    """Falling values of α that end in `alpha`. Above the data's largest `pull` on ln ρ, the model is near."""
    ladder, largest = [alpha], abs(pull).max()
    while ladder[0] * _COOLING < largest < math.inf:
        ladder.insert(0, ladder[0] * _COOLING)
    return ladder


class Bryan:
    """A search that starts from `model`, which is w m. `svd` decomposes the whitened `kernel`."""

    def __init__(
        self, arithmetic: Arithmetic, kernel: Array, data: Array, model: Array, svd: Decomposition
    ) -> None:
        data_basis, values, functions = svd
        used = values * values > 0
        self.arithmetic, self.kernel, self.data, self.model = arithmetic, kernel, data, model
        self.basis, self.image = functions[used].T, (data_basis * values)[:, used]
        self.basis.flags.writeable = False  # so an arithmetic may keep its own form of it
        self.squares = values[used] ** 2
        self.coefficients, self.x, self.steps = arithmetic.full(int(used.sum()), 0), model, 0
        self.fit = arithmetic.matmul(kernel, model)

    def search(self, alpha: Scalar, steps: int = STEPS) -> bool:
        """Move `x` towards the optimum, and say whether the steps came to rest."""
        ladder = cooling(alpha, self.arithmetic.matmul(self.kernel.T, self.fit - self.data))
        for rung, level in enumerate(ladder[:-1]):
            # No rung may use up the steps that the others need.
            self._converge(level, _NEAR, (steps - self.steps) // min(len(ladder) - rung, 4))
        return self._converge(alpha, 4 * self.arithmetic.eps, steps - self.steps)

    def _converge(self, alpha: Scalar, tolerance: Scalar, steps: int) -> bool:
        damping, previous = 0, math.inf
        for _ in range(steps):
            self.steps += 1
            report(f"Bryan's search at {self.arithmetic.bits} bits: step {self.steps}")
            before, fitted = self.x, self.fit
            damping = self._step(alpha, damping / 64 if damping > alpha else 0)
            if damping is None:
                return False
            # Where the kernel is huge, a weight too small to see can still move the fit.
            change = max(_relative_change(before, self.x), _relative_change(fitted, self.fit))
            # Small steps that no longer shrink are rounding.
            if not damping and (change <= tolerance or previous <= change < _NEAR**2):
                return True
            previous = math.inf if damping else change
        return False

    def _step(self, alpha: Scalar, damping: Scalar) -> Scalar:
        """Take the first acceptable step as μ rises from `damping`. Returns that μ, or None for no step."""
        matmul = self.arithmetic.matmul
        metric = matmul(self.basis.T * self.x, self.basis)
        product = metric * self.squares[:, None]
        force = -(self.coefficients * alpha + matmul(self.image.T, self.fit - self.data))
        reach = max(self.model.sum(), self.x.sum())
        identity = self.arithmetic.identity(len(force))
        for _ in range(_TRIALS):
            step = _solve(product + identity * (alpha + damping), force)
            if step is not None and (length := step @ matmul(metric, step)) <= reach:
                log_ratio = matmul(self.basis, self.coefficients + step)
                if (log_ratio < _LARGEST_EXPONENT).all():
                    x = self.arithmetic.exp(log_ratio) * self.model
                    # The dual falls by length + (α/2 + μ)|δy|² − bend, where δu = Σ Vᵀ δy.
                    bend = (x - self.x - self.x * matmul(self.basis, step)).sum()
                    least = (step * step / self.squares).max()
                    if bend <= length + (alpha / 2 + damping) * least or bend < self.x.sum() * _NEAR**4:
                        self.coefficients = self.coefficients + step
                        self.x, self.fit = x, matmul(self.kernel, x)
                        return damping
            damping = max(damping * 4, alpha)
        return None


def _relative_change(old: Array, new: Array) -> Scalar:
    return abs(new - old).max() / (abs(old).max() or 1)


def _solve(matrix: Array, vector: Array) -> Array | None:
    """Gaussian elimination with row pivoting, in the entries' own precision; None for a zero pivot."""
    rows = np.column_stack([matrix, vector])
    for k in range(len(rows)):
        pivot = k + int(abs(rows[k:, k]).argmax())
        if rows[pivot, k] == 0:
            return None
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k + 1 :, k + 1 :] -= np.outer(rows[k + 1 :, k] / rows[k, k], rows[k, k + 1 :])
    solution = rows[:, -1]
    for k in reversed(range(len(rows))):
        solution[k] /= rows[k, k]
        solution[:k] -= rows[:k, k] * solution[k]
    return solution
