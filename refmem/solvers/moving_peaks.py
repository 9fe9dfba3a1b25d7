"""Newton's method for the positions of the peaks of an extreme spectrum, where ω is continuous.

At the optimum B x + λJz = t and λ‖z_data‖ = √limit, and the slack s(ω) = f − Bᵀz vanishes at each peak. So does its
slope, unless the peak is held at the end of an interval.
"""

from collections.abc import Callable

import numpy as np
from flint import arb

from refmem.arithmetic import Array, Balls

from . import Stalled
from .extremal import Region
from .face import Face

_STEPS = 24


def moved_peaks(
    balls: Balls,
    region: Region,
    curves: Callable[[Array], Array],
    peaks: tuple[Array, Array],
    limits: Array,
    multipliers: Array,
) -> tuple[Array, Array]:
    """The positions and masses, from `peaks`. `curves(ω)` has the rows of B over that of f.

    `limits` has a lower and an upper end for each position; where the two are equal it is held.
    """
    (omega, masses), z, rows, midpoints = peaks, multipliers, region.rows, balls.midpoints
    is_free, count = limits[0] < limits[1], len(omega)
    step = midpoints((limits[1] - limits[0])[is_free] * arb(2) ** -(balls.bits // 3))
    radius = balls.sqrt(balls.number(region.limit))
    # Where the data have no say, only the constraints place the peaks.
    skipped = rows if (z[:rows] == 0).all() else 0
    z, target, rows = z[skipped:], balls.array(region.target[skipped:]), rows - skipped
    weight = (radius / balls.norm(z[:rows])).mid() if rows else arb(1)
    for _ in range(_STEPS):
        free = omega[is_free]
        here, left, right = np.split(
            curves(midpoints(np.concatenate([omega, free - step, free + step])))[skipped:],
            [count, count + len(free)],
            axis=1,
        )
        # Moving a peak by δ is, to first order, adding its column's slope with the mass xδ.
        columns = midpoints(np.hstack([here, (right - left) / (2 * step)]))
        dual = np.append(-z, arb(1))
        bends = balls.matmul((left + right - 2 * here[:, is_free]).T, dual) / (step * step)
        stiffness = np.diag(balls.sqrt(abs(midpoints(bends * weight / masses[is_free])))) * arb(1)
        missed = target - balls.matmul(here[:-1], masses)
        missed[:rows] -= z[:rows] * weight
        length = balls.norm(z[:rows])
        system = [
            columns[:rows],
            np.hstack([balls.full((len(free), count), 0), stiffness]),
            columns[rows:-1],
            balls.matmul(columns[:rows].T, z[:rows])[None],
        ]
        last = balls.dot(z[:rows], missed[:rows]) - length * (radius - weight * length)
        sides = np.concatenate([missed[:rows], balls.full(len(free), 0), missed[rows:], [last]])
        slack = balls.matmul(columns.T, dual) * weight
        kept = slice(None if rows else -1)
        face = Face(balls, midpoints(np.concatenate(system)[kept]), rows + len(free))
        change, w = (
            part[:, 0] for part in face.solve(midpoints(sides[kept, None]), midpoints(slack[:, None]))
        )
        w = w if rows else np.append(w, arb(0))
        z = midpoints(z + np.concatenate([w[:rows] + z[:rows] * w[-1], w[rows + len(free) : -1]]) / weight)
        omega, shifts = omega.copy(), midpoints(change[count:] / masses[is_free])
        omega[is_free] = midpoints(free + shifts)
        masses, weight = midpoints(masses + change[:count]), (weight - w[-1]).mid()
        if not (
            weight > 0 and (masses > 0).all() and (limits[0] <= omega).all() and (omega <= limits[1]).all()
        ):
            break
        if (abs(shifts) < step).all():  # the next step would be its square
            return omega, masses
    raise Stalled("the peaks do not settle")
