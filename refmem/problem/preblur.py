"""Preblur: the entropy sees a hidden spectrum, and the data see that spectrum blurred."""

from dataclasses import dataclass

from refmem import limits
from refmem.errors import InputError, check_choice

from .grid import Grid
from .kernel import Kernel
from .numbers import Exact, Number, assign, positive

_ON_GRID = "triqs"
_FORMS = (_ON_GRID, "ana_cont", "acflow")


@dataclass(frozen=True, init=False)
class Preblur:
    """Blur the spectrum with a Gaussian of standard deviation `width` before the data see it.

    `form` says whose way of blurring to follow: "triqs", "ana_cont" or "acflow". See docs/preblur-and-signs.md.
    """

    width: Exact
    form: str

    def __init__(self, width: Number | None = None, form: str = _ON_GRID) -> None:
        if width is None:
            raise InputError("preblur.width: is missing; give the standard deviation of the Gaussian")
        check_choice(form, _FORMS, "preblur.form")
        assign(self, width=positive(width, "preblur.width"), form=form)

    @property
    def is_on_grid(self) -> bool:
        """Whether the data see the very spectrum that is returned."""
        return self.form == _ON_GRID

    def check(self, kernel: Kernel | None, grid: Grid, has_constraints: bool) -> None:
        if len(grid) > limits.BLURRED_POINTS:
            raise InputError(f"preblur: takes a grid of at most {limits.BLURRED_POINTS} points; use fewer")
        faults = {
            "needs the kernel between the grid's points, which a matrix does not give": kernel is not None
            and kernel.matrix is not None,
            "fits another spectrum than it returns, so it takes no constraints": has_constraints,
            "needs four grid points for its spline": len(grid) < 4,
        }
        for fault, applies in faults.items():
            if applies and not self.is_on_grid:
                raise InputError(f'preblur.form: "{self.form}" {fault}; use form = "{_ON_GRID}"')
