"""Which columns beside the points are values and errors, from their signs and sizes."""

import numpy as np

from refmem.arithmetic import Array

from ..headings import ERRORS

# Longer layouts come first. One may repeat across the file, for several orbitals or spins.
_COMPLEX_LAYOUTS = (
    ("re", "re_error", "im", "im_error"),
    ("re", "im", "re_error", "im_error"),
    ("re", "im", "error"),
    ("re", "im"),
    ("im", "error"),
    ("im",),
)
# "noise" is the imaginary part of a function that is real.
_REAL_LAYOUTS = (
    ("value", "error", "noise", "noise_error"),
    ("value", "noise", "error", "noise_error"),
    ("value", "noise", "error"),
    ("value", "error"),
    ("value", "noise"),
    ("value",),
)
_LOWEST = 8  # frequencies, at which a function stands well above its errors
_SMALL = 0.2  # of the largest value, for errors and noise


def find_roles(x: Array, columns: Array, is_complex: bool, is_green: bool) -> tuple[list[str], int] | None:
    """The names of the columns, with "-" after the first function, and the number of functions.

    Only if it `is_green`, with the kernel 1/(ix − ω), does the imaginary part show by its sign and its tail.
    """
    rows = np.argsort(np.where(x >= 0, x, np.inf))[: min(_LOWEST, (x >= 0).sum()) if is_complex else None]
    width = columns.shape[1]
    # Im G is negative. The other sign is tried last, since errors have it too.
    for sign in (-1, 1) if is_complex and is_green else (0,):
        for layout in _COMPLEX_LAYOUTS if is_complex else _REAL_LAYOUTS:
            if width % len(layout) or not len(rows) or (layout[0] == "im" and not sign):
                continue
            groups = np.split(columns[rows], width // len(layout), axis=1)
            sizes = [abs(group).max() for group in groups]
            if all(_fits(x[rows], group, layout, sign) for group in groups) and min(sizes) > max(sizes) / 100:
                names = [
                    "-" if name.startswith("noise") or (name in ERRORS and not column.any()) else name
                    for name, column in zip(layout, columns.T, strict=False)
                ]
                if len(layout) > 1 or min(sizes) >= _SMALL * max(sizes):
                    return names + ["-"] * (width - len(layout)), len(groups)
    return None


def _fits(x: Array, group: Array, layout: tuple[str, ...], sign: int) -> bool:
    size = max(
        abs(column).max()
        for name, column in zip(layout, group.T, strict=True)
        if name in ("value", "re", "im")
    )
    for name, column in zip(layout, group.T, strict=True):
        is_small = abs(column).max() < _SMALL * size
        is_positive = column.min() >= 0 and column.any()
        if name.endswith("error") and not (is_small and column.min() >= 0):
            return False
        if name == "noise" and (is_positive or not is_small):
            return False
        if name == "im" and sign and not _is_imaginary_part(x, sign * column):
            return False
    return True


def _is_imaginary_part(x: Array, column: Array) -> bool:
    """For any positive spectrum, −x Im G = Σ w ρ x²/(x² + ω²) is positive and rises with x."""
    moment = x * column
    return bool(
        (moment > 0).mean() >= 0.8 and np.median(moment[len(x) // 2 :]) >= 0.7 * np.median(moment[:3])
    )
