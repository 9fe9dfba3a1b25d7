import pytest

import refmem
from refmem.arithmetic import Balls
from refmem.methods.workspace import Workspace
from refmem.solvers import Stalled
from refmem.solvers.newton import newton
from refmem.solvers.reduced import Reduced


@pytest.mark.parametrize("field", [5000, 10**18])
def test_crawling_down_from_a_huge_field_is_not_convergence(field):
    problem = refmem.Problem([[1, 1]], [0, 1], refmem.Data([0], [1], 1), alpha=1)
    with Balls(256) as balls:
        reduced = Reduced(Workspace(problem).dual(256))
        assert abs(newton(reduced, balls.array([1]), balls.number(1), 8).field[0]) < 1e-9
        with pytest.raises(Stalled):
            newton(reduced, balls.array([field]), balls.number(1), 8)
