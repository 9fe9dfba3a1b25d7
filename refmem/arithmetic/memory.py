"""A matrix that cannot fit is refused before it is made: FLINT ends the process when it runs out of memory."""

import numpy as np

from refmem.errors import InputError

from .limbs.products import LIMB

DOUBLE_BYTES = 48  # for each entry of a kernel, with the copies that the start in doubles makes


def ball_bytes(bits: int) -> int:
    """For each entry: a Python object, and its copy in FLINT's matrix."""
    return 160 + bits // 4


def limb_bytes(bits: int) -> int:
    """For each entry: its limbs, and one copy of them."""
    return 16 * (bits // LIMB + 2)


def require_room(rows: int, columns: int, each: int, name: str = "kernel") -> None:
    """The system is asked for that many bytes, which costs nothing while they are not touched."""
    try:
        np.empty(rows * columns * each, np.uint8)
    except MemoryError:
        raise InputError(
            f"data: a {name} of {rows} × {columns} needs about {rows * columns * each / 1e9:.2g} GB here, which is "
            "more memory than there is; use fewer grid points, fewer digits or data.stride"
        ) from None
