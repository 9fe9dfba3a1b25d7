"""Correct digits of refmem's backends and of other codes on the graded cases, as a Markdown table.

python tools/scoreboard.py [--jobs N] [CASE]...
python tools/scoreboard.py --runs FOLDER [CODE]...   # each installed code as its users run it; the runs stay there
"""

import argparse
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import peers
import programs
from cases import graded

import refmem
from refmem.audit.blame import NearbySolutions
from refmem.audit.digits import correct_digits
from refmem.audit.spectrum import rho_and_errors
from refmem.backends import BUILT_IN, Unusable
from refmem.backends.running import named, run
from refmem.cli.common import add_jobs, pool
from refmem.report.run import audit_run

GRADES = ("easy", "medium", "hard", "")
GOOD = 6
SECONDS = 120  # for one run of another code
CODES = {name: [code] for name, code in named("spectrum", BUILT_IN["spectrum"]).items()} | {
    peer.__name__: [partial(peer, **setting) for setting in settings]
    for peer, settings in peers.SETTINGS.items()
}
IN_JULIA = ["DualPerspective"] if peers.DUAL_PERSPECTIVE else []


def score(case):
    """The floor's digits, then each code's digits at its best setting (None for no answer) and a remark."""
    nearby = NearbySolutions(case.result())
    cells = [(correct_digits(nearby.rounding_error), "")]
    read = partial(rho_and_errors, omega=nearby.inputs.omega)
    told = partial(peers.dual_perspective, total=nearby.inputs.weights @ nearby.target.rho)
    tolerances = [partial(told, tolerance=tolerance) for tolerance in peers.TOLERANCES]
    for name, variants in (CODES | dict.fromkeys(IN_JULIA, tolerances)).items():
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


def ana_cont(_, inputs, **settings):
    return peers.run_ana_cont(inputs, "time_fermionic", np.linspace(-5, 5, 201), **settings)


def triqs(_, inputs, tight=False, **settings):
    maxent = peers.load_triqs()
    if tight:
        stop = maxent.RelativeFunctionChangeConvergenceMethod(1e-16)
        settings |= {"minimizer": maxent.LevenbergMinimizer(stop, maxiter=3000), "reduce_singular_space": 0}
    return peers.prepare_triqs(maxent.TauMaxEnt(**settings), inputs).run()


NOISES = ("1e-3", "1e-5")
IN_TIME = {"kernel": "fermionic", "rows": 41}
# How to run each code, its mock data, and the settings that are tried after those that it ships with.
RUNS = {
    "alf": (programs.alf, IN_TIME, []),
    "alps": (
        programs.alps,
        IN_TIME | {"scale": -1},
        [{"NFREQ": 100}, {"NFREQ": 100, "ALPHA_MAX": 1e5, "N_ALPHA": 120, "MAX_IT": 10000}],
    ),
    "acflow": (programs.acflow, IN_TIME, [{"ratio": 2.0, "nalph": 30}]),
    "omegamaxent": (programs.omegamaxent, {"kernel": "fermionic-matsubara", "rows": 80}, [{"steps": 200}]),
    "ana_cont": (ana_cont, IN_TIME, [{"alpha_div": 2}]),
    "triqs": (triqs, IN_TIME | {"scale": -1}, [{"cost_function": "bryan"}, {"tight": True}]),
}


def score_run(folder, code, noise):
    """The cells of one row."""
    start, data, variants = RUNS[code]
    audits = []
    for index, settings in enumerate([{}, *variants]):
        (place := folder / f"{code}-{noise}-{index}").mkdir(parents=True)
        try:
            left = start(place, programs.mock(**data, noise=noise), **settings)
            audit = audit_run(*left) if isinstance(left, tuple) else audit_run(left)
            audits.append(audit.as_json()["backends"][code])
        except refmem.InputError as failure:
            audit = failure
            audits.append({"error": np.inf})
        (place / "audit.txt").write_text(f"{audit}\n", encoding="utf-8")
    best = min(audits, key=lambda found: found["error"])
    cells = [
        f"{one['error']:.0e} ({one['cause']})" if "cause" in one else "fails" for one in (audits[0], best)
    ]
    alpha = [audits[0].get(key) for key in ("alpha_error", "alpha_effect")]
    return [code, noise, *cells, *("" if size is None else f"{size:.0e}" if size else 0 for size in alpha)]


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def score_runs(folder, codes):
    line("code", "noise", "as shipped", "at its best", "error of α", "its effect")
    line("---", "---", "---", "---", "--:", "--:")
    modules = {"ana_cont": "ana_cont", "triqs": "triqs_maxent"}
    for code in codes or RUNS:
        if find_spec(modules[code]) if code in modules else programs.is_installed(code):
            for noise in NOISES:
                line(*score_run(folder, code, noise))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help="golden cases, in place of the usual ones")
    add_jobs(parser)
    parser.add_argument("--runs", type=Path, metavar="FOLDER", help="score whole runs, in a new folder")
    arguments = parser.parse_args()
    if arguments.runs:
        return score_runs(arguments.runs, arguments.cases)
    names = arguments.cases or [*graded.problems(), "two-peaks", "two-peaks-precise", "four-peaks"]
    cases = sorted(refmem.select_cases(name=names), key=lambda case: GRADES.index(case.difficulty))

    line("case", "grade", "floor", *CODES, *IN_JULIA)
    line("---", "---", *["--:"] * (len(CODES) + len(IN_JULIA) + 1))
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
