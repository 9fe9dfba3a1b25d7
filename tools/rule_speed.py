"""The processor time of each rule on a mesh, over that of a scan of the same mesh.

python tools/rule_speed.py [ROWS POINTS]
"""

import sys
import time

import workloads

import refmem
from refmem.methods.rules import RULES
from refmem.methods.rules.mesh import MeshRule


def seconds(method, problem):
    start = time.process_time()
    method(problem)
    return time.process_time() - start


if __name__ == "__main__":
    problem = workloads.two_peaks(*map(int, sys.argv[1:] or (101, 401)), digits=30)
    grid = refmem.Range("0.1", "1e4", 26, "log")
    scan = min(seconds(refmem.scan, problem.replace(alpha=refmem.Alpha(grid=grid))) for _ in range(2))
    for name, rule in RULES.items():
        if issubclass(rule, MeshRule):
            own = seconds(refmem.solve, problem.replace(alpha=refmem.Alpha(rule=name, grid=grid)))
            print(f"{name}: {own / scan:.2f}")
