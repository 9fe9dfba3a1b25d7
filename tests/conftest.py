import pytest
import workloads

import refmem


@pytest.fixture(scope="session")
def mild():
    """Two peaks under the fermionic kernel, small enough for plain mpmath to check."""
    return workloads.two_peaks(11, 41, digits=30)


@pytest.fixture(scope="session")
def matrix_problem():
    def build(rows, **fields):
        return refmem.Problem(rows, range(len(rows[0])), refmem.Data(range(len(rows))), **fields)

    return build
