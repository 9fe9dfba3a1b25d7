import subprocess
import sys

import pytest

import refmem
from refmem.arithmetic.memory import require_room

LIMITED = "import numpy, resource, refmem\nresource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))"
KERNEL = """
kernel, data = refmem.Kernel("formula", formula="x*omega"), refmem.Data(range(1000), [1] * 1000, 1)
refmem.solve(refmem.Problem(kernel, refmem.Range(0, 1, 20_000), data, alpha=1))
"""
COVARIANCE = """
data = refmem.Data(range(1000), [1] * 1000, covariance=numpy.eye(1000))
refmem.solve(refmem.Problem("laplace", [0, 1], data, alpha=1, digits=2000))
"""


def test_room_is_refused_with_a_remedy():
    require_room(1000, 1000, 100)
    with pytest.raises(refmem.InputError, match=r"1000000 × 1000000 needs about .* data.stride"):
        require_room(10**6, 10**6, 10**6)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
@pytest.mark.parametrize(
    ("script", "message"),
    [(KERNEL, "kernel of 1000 × 20000 needs about 2.2 GB"), (COVARIANCE, "covariance of 1000 × 1000 needs")],
    ids=["kernel", "covariance"],
)
def test_what_cannot_fit_is_refused_before_flint_aborts(script, message):
    done = subprocess.run([sys.executable, "-c", LIMITED + script], capture_output=True, encoding="utf-8")
    assert f"InputError: data: a {message}" in done.stderr
