"""The kernel of a problem. Each type has its formula in kernels/."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from refmem.arithmetic import Arithmetic, Scalar
from refmem.errors import InputError, check_choice

from .function import Function, FunctionLike, function
from .kernels import KERNELS
from .kernels.base import KernelKind
from .lists import Listed
from .numbers import Exact, Number, RowsLike, assign, compare, exact, positive, value_of
from .tables import any_table


@dataclass(frozen=True, init=False)
class Kernel:
    """K(x, ω) of this `type`, times `scale`.

    The type "formula" takes a `formula`: text in x, omega and beta, or an mpmath function of x and ω. The type
    "matrix" takes a `matrix` with a row for each datum.
    """

    type: str
    beta: Exact | None
    scale: Exact
    formula: Function | None
    matrix: Sequence[Listed] | None = field(repr=False)

    def __init__(
        self,
        type: str,
        beta: Number | None = None,
        scale: Number = 1,
        formula: FunctionLike | None = None,
        matrix: RowsLike | None = None,
    ) -> None:
        check_choice(type, KERNELS, "kernel.type")
        assign(self, type=type, scale=exact(scale, "kernel.scale"))
        if compare(self.scale) == 0:
            raise InputError("kernel.scale: must not be zero")
        if beta is None and self.kind.needs_beta:
            raise InputError(f'kernel.beta: the "{type}" kernel needs the inverse temperature')
        for key, given in (("formula", formula), ("matrix", matrix)):
            if (self.kind.given_as == key) != (given is not None):
                raise InputError(f'kernel.{key}: goes together with type = "{key}"; give both or neither')
        names = ("x", "omega") if beta is None else ("x", "omega", "beta")
        assign(
            self,
            beta=None if beta is None else positive(beta, "kernel.beta"),
            formula=None if formula is None else function(formula, "kernel.formula", names),
            matrix=None if matrix is None else any_table(matrix, "kernel.matrix"),
        )

    @property
    def kind(self) -> KernelKind:
        return KERNELS[self.type]

    @property
    def is_complex(self) -> bool:
        return self.kind.is_complex


def beta_in(kernel: Kernel | None, arithmetic: Arithmetic) -> Scalar:
    """β, or NaN if the problem has none."""
    if kernel is None or kernel.beta is None:
        return arithmetic.number(np.nan)
    return value_of(kernel.beta, arithmetic)
