"""Whether a spectrum has the optimum's form: a field a = −s′(ρ/m) in the range of Aᵀ, with A the whitened
kernel over the constraints.

A smooth kernel's range comes very near any smooth function, given large enough multipliers z. So we also ask
that z differ from the optimum's as a search's can. A search sees the data only through A x − D. Where the
kernel is weak, that hardly depends on x, so there its z is a multiple of the optimum's. A code that fits other
data, or has other errors or another model, is off in those directions too.
"""

import numpy as np

from refmem.arithmetic import Array

from .linearised import Linearised
from .suspects import Variant

# How far a search's multipliers may be off, over what its misfit suggests: where the kernel is strong, and anywhere.
_REACH, _SCATTER = 3.0, 100.0
_FREE = 1e3  # a change of the field that is as good as unbounded
_STEPS, _HALVINGS = 25, 12
_DEBLURRED = 1e-7  # of the peak
_WITHIN, _DECOY = 3.0, 0.01


def _fit(
    variant: Variant,
    optimum: Linearised,
    centre: Array,
    directions: Array,
    found: Array,
    slack: Array,
    start: Array,
) -> tuple[Array, float]:
    """The hidden spectrum of the field centre + directions·c whose output is nearest to `found`, by Gauss–Newton steps.

    Also the largest of the |c| and of the misfits over their `slack`.
    """
    dual = optimum.dual

    def at(c: Array) -> tuple[Array, Array, Array]:
        masses = dual.masses(field := centre + directions @ c)
        misses = (found - variant.output(optimum.spectrum(masses))) / slack
        return field, masses, np.nan_to_num(np.concatenate([misses, -c]), nan=np.inf, posinf=np.inf)

    c = min(start, 0 * start, key=lambda c: float(np.linalg.norm(at(c)[2])))
    field, masses, misses = at(c)
    for _ in range(_STEPS):
        slopes = variant.output(optimum.spectrum(directions.T * dual.curvature(field, masses))) / slack
        step, before = _least_squares(slopes.T, misses), np.linalg.norm(misses)
        lengths = (0.5**k for k in range(_HALVINGS))
        length = next((t for t in lengths if np.linalg.norm(at(c + t * step)[2]) < before), 0)
        field, masses, misses = at(c := c + length * step)
        if not length or (length == 1 and np.linalg.norm(misses) > 0.9 * before):
            break
    return optimum.spectrum(masses), float(abs(misses).max())


def _least_squares(slopes: Array, misses: Array) -> Array:
    """With a last row for each unknown, which holds it near zero."""
    basis, triangle = np.linalg.qr(np.vstack([slopes, np.eye(slopes.shape[1])]))
    return np.asarray(np.linalg.solve(triangle, misses @ basis))


def _range(optimum: Linearised) -> Array:
    """Directions of the field, of about one size, that span the range of Aᵀ."""
    left, values, _ = np.linalg.svd(optimum.rows * optimum.root, full_matrices=False)
    return np.asarray(optimum.rows.T @ left / np.maximum(values, np.finfo(float).tiny) * optimum.root.max())


def deblurred(variant: Variant, optimum: Linearised, found: Array) -> Array:
    """A hidden spectrum near the optimum's form, up to a factor, whose output is close to `found`."""
    directions = np.column_stack([_range(optimum), np.ones(len(optimum.field))]) * _FREE
    slack = np.full(len(found), _DEBLURRED * abs(found).max())
    return _fit(variant, optimum, optimum.field, directions, found, slack, np.zeros(directions.shape[1]))[0]


def has_form(
    variant: Variant, optimum: Linearised, found: Array, slack: Array, functions: Array | None = None
) -> bool:
    """Within `slack` of each value. In a search space, the field must lie in the span of its `functions`.

    A few sharp values fit any form. So the form counts only if it fails for a decoy: `found` with noise on it.
    """
    size = max(_DECOY, 30 * slack.max() / abs(found).max())
    decoy = found * np.exp(size * np.random.default_rng(0).choice([-1, 1], len(found)))
    return _fits(variant, optimum, found, slack, functions) and not _fits(
        variant, optimum, decoy, slack, functions
    )


def _fits(variant: Variant, optimum: Linearised, found: Array, slack: Array, functions: Array | None) -> bool:
    hidden = variant.restored(found) if variant.blur is None else deblurred(variant, optimum, found)
    near = Linearised(variant.inputs, hidden)
    if functions is None:
        rows, alpha = optimum.dual.data_rows, optimum.alpha
        moved = np.linalg.norm((near.misfit - optimum.misfit)[:rows])
        left, values, _ = np.linalg.svd(optimum.rows[:rows] * (optimum.root + near.root), full_matrices=False)
        sizes = _REACH * np.minimum(values / alpha**0.5, 1) / alpha + _SCATTER / (
            values.max(initial=0) ** 2 + alpha
        )
        constraints = optimum.rows[rows:].T / abs(optimum.rows[rows:]).max(axis=1)
        directions = np.column_stack(
            [optimum.rows[:rows].T @ left * (moved * sizes), constraints * _FREE, optimum.field]
        )
    else:
        directions = functions / abs(functions).max(axis=0) * _FREE**2
    # The fit starts from the field of the spectrum itself.
    count = len(found)
    units = np.tile(abs(variant.restored(slack)) / near.p.model, len(near.field) // count) * near.dual.measure
    weights = near.curvature / units

    def fits_around(centre: Array) -> bool:
        gap = np.append(weights * (near.field - centre), np.zeros(directions.shape[1]))
        start = _least_squares(directions * weights[:, None], gap)
        return _fit(variant, optimum, centre, directions, found, slack, start)[1] <= _WITHIN

    # On a hard problem the optimum's field is so large that it would drown one that is still near the model's.
    return fits_around(optimum.field) or fits_around(0 * optimum.field)
