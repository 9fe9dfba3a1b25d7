"""Several arithmetics behind one interface, and every conversion between them.

Vectors and small matrices are numpy arrays: of float64, or of Python objects (`arb`, `mpf`). Formulas are
written with numpy's operators and the arithmetic's functions, inside `with arithmetic:`.
"""

from .ball import Balls
from .base import Arithmetic, Array, Matrix, Operator, Scalar, Vector
from .double import DOUBLE, Double
from .multi import Mpmath

ARITHMETICS: dict[str, type[Balls | Mpmath]] = {"flint": Balls, "mpmath": Mpmath}

__all__ = [
    "ARITHMETICS",
    "DOUBLE",
    "Arithmetic",
    "Array",
    "Balls",
    "Double",
    "Matrix",
    "Mpmath",
    "Operator",
    "Scalar",
    "Vector",
]
