"""The rows of the scoreboard for the IR libraries that are installed, and the time of the proved basis.

python tools/ir_scoreboard.py [--backend NAME]... [CUTOFF]...
python tools/ir_scoreboard.py --time [CUTOFF]...      # CPU seconds, against sparse-ir 2
"""

import argparse
import time
from importlib import import_module

from cases.continuum import ir_basis

import refmem
from refmem.backends import CONTINUOUS

EPSILON = 2.2e-16


def score(cutoff, kernel, backends):
    audit = refmem.audit_svd(ir_basis(cutoff, floor="1e-20", kernel=kernel), backends).as_json()
    for name, found in audit["backends"].items():
        kept = found["functions"][: (found["first_lost"] or found["size"] + 1) - 1]
        digits = [function["digits"] for function in kept] or [found["failure"]]
        factor = found["factor"] and f"{found['factor']['value']:.6g}"
        cells = (name, kernel, cutoff, found["size"], digits[0], min(digits), found["first_lost"], factor)
        print(f"| {' | '.join(str(cell or '-') for cell in cells)} |", flush=True)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def race(cutoff):
    basis, svd = import_module("sparse_ir").FiniteTempBasis, refmem.svd
    svd(ir_basis(1, 5, "0.1"))  # imports
    theirs = seconds(lambda: basis("F", 10, cutoff / 10, EPSILON))
    ours = seconds(lambda: svd(ir_basis(cutoff, 30, EPSILON)))
    print(f"Λ = {cutoff}: {ours:.2f} s against {theirs:.2f} s, a ratio of {ours / theirs:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cutoffs", nargs="*", type=int, default=[100, 10_000], metavar="CUTOFF")
    parser.add_argument("--backend", action="append", choices=CONTINUOUS)
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    for cutoff in arguments.cutoffs:
        if arguments.time:
            race(cutoff)
        for kernel in () if arguments.time else ("fermionic", "bosonic-full"):
            score(cutoff, kernel, arguments.backend or CONTINUOUS)
