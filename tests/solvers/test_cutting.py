import numpy as np
import pytest
import workloads

import refmem
from refmem.arithmetic import Balls
from refmem.methods.workspace import Workspace
from refmem.solvers.column_space import resolution
from refmem.solvers.cutting import cut, cut_in_limbs


def laplace(highest):
    """Its columns fall as exp(−5ω)."""
    data = refmem.Data(refmem.Range(5, 6, 70), [1] * 70, "1e-3")
    return refmem.Problem("laplace", refmem.Range(0, highest, 300), data, alpha=1, constraints=[("omega", 1)])


@pytest.mark.parametrize("way", [cut, cut_in_limbs])
def test_a_cut_holds_each_column_to_its_own_length(way):
    with Balls(256) as balls:
        dual = Workspace(laplace(10)).dual(256)
        basis, entries, squares = way(dual)
        rank, kernel = basis.shape[1], dual.entries[:70]
        missed = balls.matmul(basis, entries[:rank]) - kernel
        assert rank < 30 and ((missed * missed).sum(axis=0) < squares * (100 * resolution(balls)) ** 2).all()
        assert (abs(squares / (kernel * kernel).sum(axis=0) - 1) < 1e-40).all()
        np.testing.assert_allclose(entries[rank:].astype(float), dual.entries[70:].astype(float))


def test_limbs_leave_columns_that_they_do_not_resolve_and_small_kernels():
    with Balls(256):
        assert cut_in_limbs(Workspace(laplace(25)).dual(256)) is None
        assert cut_in_limbs(Workspace(workloads.two_peaks(30, 100)).dual(256)) is None
