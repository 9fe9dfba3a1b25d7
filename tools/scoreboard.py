"""Correct digits of refmem's backends and of two other codes on the graded cases, as a Markdown table.

python tools/scoreboard.py [--jobs N] [CASE]...
"""

import argparse
from contextlib import suppress
from functools import partial

import peers
from cases import graded

import refmem
from refmem.audit.blame import NearbySolutions
from refmem.audit.digits import correct_digits
from refmem.audit.spectrum import rho_and_errors
from refmem.backends import BUILT_IN, Unusable
from refmem.backends.running import named, run
from refmem.cli.common import add_jobs, pool

GRADES = ("easy", "medium", "hard", "")
GOOD = 6
SECONDS = 120  # for one run of another code
CODES = {name: [code] for name, code in named("spectrum", BUILT_IN["spectrum"]).items()} | {
    peer.__name__: [partial(peer, **setting) for setting in settings]
    for peer, settings in peers.SETTINGS.items()
}


def score(case):
    """The floor's digits, then each code's digits at its best setting (None for no answer) and a remark."""
    nearby = NearbySolutions(case.result())
    cells = [(correct_digits(nearby.rounding_error), "")]
    read = partial(rho_and_errors, omega=nearby.inputs.omega)
    for name, variants in CODES.items():
        spectra, is_peer = [], name not in BUILT_IN["spectrum"]
        for code in variants:
            with suppress(Unusable):
                spectra.append(run(code, nearby.inputs, read, SECONDS if is_peer else None)[0])
        if not spectra:
            cells.append((None, ""))
            continue
        best = min(spectra, key=lambda rho: nearby.target.accuracy(rho).worst)
        digits = correct_digits(nearby.target.accuracy(best).worst)
        is_cut = is_peer and nearby.blame(best).cause == "cut"
        cells.append((digits, " (cut)" * is_cut))
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help="golden cases, in place of the usual ones")
    add_jobs(parser)
    arguments = parser.parse_args()
    names = arguments.cases or [*graded.problems(), "two-peaks", "two-peaks-precise", "four-peaks"]
    cases = sorted(refmem.select_cases(name=names), key=lambda case: GRADES.index(case.difficulty))

    def line(*cells):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    line("case", "grade", "floor", *CODES)
    line("---", "---", *["--:"] * (len(CODES) + 1))
    table = []
    with pool(arguments.jobs) as executor:
        for case, cells in zip(cases, (executor.map if executor else map)(score, cases), strict=True):
            table.append([(digits or 0) >= GOOD for digits, _ in cells])
            line(
                case.name, case.difficulty, *("fails" if d is None else f"{d}{remark}" for d, remark in cells)
            )
    line(f"**{GOOD} digits or more, of {len(cases)}**", "", *map(sum, zip(*table, strict=True)))


if __name__ == "__main__":
    main()
