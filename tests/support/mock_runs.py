"""Mock data for other codes to run on, and the audit of what they leave."""

import numpy as np

import refmem
from refmem.methods.inputs import float_inputs
from refmem.report.run import audit_run


def mock(kernel, scale=1, rows=21, beta=10, noise="1e-3", correlation=0, weight=0.55, seed=1):
    """Two peaks, on the whole axis or on its upper half as the kernel has it."""
    given = refmem.Kernel(kernel, beta, scale)
    is_half = given.kind.is_one_sided or kernel == "laplace"
    if "matsubara" in kernel:
        points = refmem.Data(n=range(rows))
    else:
        points = refmem.Data(range(rows) if "legendre" in kernel else refmem.Range(0, beta, rows))
    omega = refmem.Range("0.01" if is_half else -6, 6, 300)
    p = float_inputs(refmem.Problem(given, omega, points))
    peaks = ((0.4 if is_half else -1, 0.5, 0.45), (1.5, 0.4, weight))
    rho = sum(area * np.exp(-(((p.omega - at) / width) ** 2) / 2) / width for at, width, area in peaks)
    exact = p.kernel @ (p.weights * rho) / np.sqrt(2 * np.pi)
    index = np.arange(len(exact))
    covariance = float(noise) ** 2 * float(correlation) ** abs(index[:, None] - index)
    value = exact + np.linalg.cholesky(covariance) @ np.random.default_rng(seed).normal(size=len(exact))
    spread = {"covariance": covariance} if correlation else {"error": float(noise) * (1 + index / len(index))}
    data = refmem.Data(points.x, value.round(14), n=points.n, opposite_sign=True, **spread)
    return float_inputs(refmem.Problem(given, omega, data))


def judged(*source, words="", **options):
    """The code's part of the JSON, for a run whose findings have those words."""
    (found,) = audit_run(*source, **options).as_json()["backends"].values()
    text = " ".join(found["findings"])
    assert words in text and "Inconsistent" not in text and "Not judged" not in text
    return found
