"""A problem as a double-precision code receives it."""

from dataclasses import dataclass, replace

import numpy as np

from refmem.arithmetic import DOUBLE, Array, Balls
from refmem.arithmetic.ball import each
from refmem.arithmetic.convert import to_floats
from refmem.numerics.kernel import checked_kernel
from refmem.numerics.preblur import blur_of
from refmem.problem.entropy import Entropy
from refmem.problem.lists import evaluate
from refmem.problem.numbers import Exact, approximate
from refmem.problem.preblur import Preblur
from refmem.problem.problem import Problem
from refmem.proof import require

from .precision import until_proved

# At this precision a ball that still straddles a boundary between doubles is taken to be a tie.
_TIE_BITS = 2048


@dataclass(frozen=True)
class Inputs:
    """A problem as correctly rounded doubles, which is what a code under test is given.

    The kernel has no weights in it: data ≈ kernel @ (weights * rho). For complex data, the real parts come before
    the imaginary parts, also in the kernel's rows. With a covariance, `error` is the square root of its diagonal.

    Under `preblur`, data ≈ hidden_kernel @ (weights * hidden) and rho = blur @ hidden. Those two matrices are
    computed in doubles, and the constraints hold for rho.
    """

    kernel: Array
    x: Array
    omega: Array
    weights: Array
    data: Array
    error: Array
    covariance: Array | None
    model: Array
    alpha: float | None
    constraints: Array
    constraint_values: Array
    beta: float | None
    entropy: Entropy
    eigenvalue_cut: float | None
    preblur: Preblur | None = None
    hidden_kernel: Array | None = None
    blur: Array | None = None

    def for_hidden(self) -> "Inputs":
        """The problem without preblur whose answer is the hidden spectrum."""
        if self.blur is None or self.hidden_kernel is None:
            return self
        constraints = (self.constraints * self.weights) @ self.blur / self.weights
        return replace(
            self,
            kernel=self.hidden_kernel,
            constraints=constraints,
            preblur=None,
            hidden_kernel=None,
            blur=None,
        )


def _round(balls: Array, bits: int) -> Array:
    require(each("is_finite")(balls).all(), "an input is not finite")
    # Only a ball of less than 100 bits can come near a boundary with a chance worth a look.
    doubtful = balls[np.asarray(each("rel_accuracy_bits")(balls), dtype=float) < 100]
    lower, upper = (to_floats(each(end)(doubtful)) for end in ("lower", "upper"))
    require(bits >= _TIE_BITS or (lower == upper).all(), "an input lies between two doubles")
    return to_floats(balls) + 0.0


def _optional(number: Exact | None) -> float | None:
    return None if number is None else approximate(number)


def float_inputs(problem: Problem) -> Inputs:
    """Round each input once, from its exact value. What is past the range of doubles becomes 0 or inf."""
    data, kernel, alpha = problem.data, problem.kernel, problem.alpha

    def attempt(bits: int) -> Inputs:
        with Balls(bits) as balls:
            error, covariance = evaluate((data and data.error) or (), balls), None
            if data is not None and data.covariance is not None:
                matrix = data.covariance_matrix(balls)
                error, covariance = balls.sqrt(abs(matrix.diagonal())), _round(matrix, bits)
            return Inputs(
                kernel=_round(checked_kernel(problem, balls).dense(), bits),
                x=_round(evaluate(problem.x, balls), bits),
                omega=_round(problem.omega.points(balls), bits),
                weights=_round(problem.omega.quadrature(balls), bits),
                data=_round(evaluate((data and data.value) or (), balls), bits),
                error=_round(error, bits),
                covariance=covariance,
                model=_round(problem.model_values(balls), bits),
                alpha=_optional(alpha.value if alpha else None),
                constraints=_round(problem.constraint_rows(balls), bits),
                constraint_values=np.array([approximate(c.value) for c in problem.constraints]),
                beta=_optional(kernel.beta if kernel else None),
                entropy=problem.entropy,
                eigenvalue_cut=_optional(data.eigenvalue_cut if data else None),
            )

    inputs = until_proved(attempt, 192)
    if problem.preblur is None:
        return inputs
    with DOUBLE:
        blur = blur_of(problem, DOUBLE)
        matrix = blur.spectrum(np.eye(len(problem.omega)))
        return replace(inputs, preblur=problem.preblur, hidden_kernel=blur.kernel().dense(), blur=matrix)
