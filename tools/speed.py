"""Print the table of docs/speed.md. The peers' installation is described in tools/peers.py; add `flamp`.

OPENBLAS_NUM_THREADS=1 python tools/speed.py [--only spectra svd ...]
"""

import argparse
import importlib.util
import io
import multiprocessing.forkserver
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import workloads

import refmem
from refmem.methods.inputs import float_inputs
from refmem.problem.kernels import KERNELS

SIZES = ((45, 220), (180, 900))
LARGEST = (1000, 2001)
DRAWN = 40
# The form of `workloads.Arrays.problem`, whether its grids are uneven, and its α.
SPECTRA = {
    "`Range` grids": ("ranges", False, 10),
    "`np.linspace`": ("arrays", False, 10),
    "grids of 12 decimals": ("decimals", False, 10),
    "the kernel as a matrix of doubles": ("matrix", False, 10),
    "both grids uneven": ("arrays", True, 10),
    "`chi2kink`": ("arrays", False, "chi2kink"),
    "`classic`": ("arrays", False, "classic"),
}


def cpu_seconds():
    """Of this process and the commands that it has run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least(*calls, seconds=2.5):
    """The least time of each, over as many turns as fit into `seconds`."""
    times = []
    while np.sum(times) < seconds:
        marks = [cpu_seconds()]
        for call in calls:
            call()
            marks.append(cpu_seconds())
        times.append(np.diff(marks))
    return np.min(times, axis=0)


def row(work, size, ours, against="", theirs=None):
    size = "{} × {}".format(*size) if size else ""
    other = f"{theirs:.3g} s | {theirs / ours:.3g}" if theirs else " | "
    print(f"| {work} | {size} | {ours:.3g} s | {against} | {other} |", flush=True)


def spelled(arrays, form="arrays", certify=False, **fields):
    return refmem.solve(arrays.problem(form, **fields), certify=certify).rho.text


def ana_cont_rule(arrays, rule):
    np.trapz = np.trapezoid  # it calls the name that numpy has dropped
    from ana_cont.continuation import AnalyticContinuationProblem

    model = np.full(len(arrays.omega), 1 / np.ptp(arrays.omega))
    with redirect_stdout(io.StringIO()):
        AnalyticContinuationProblem(
            arrays.tau, arrays.omega, arrays.data, kernel_mode="time_fermionic", beta=arrays.BETA
        ).solve(
            "maxent_svd",
            alpha_determination=rule,
            optimizer="newton",
            stdev=arrays.error,
            model=model,
            verbose=False,
        )


def spectra(folder):
    import peers  # which would add to the memory that other rows measure

    for work, (form, uneven, alpha) in SPECTRA.items():
        for size in SIZES:
            arrays = workloads.Arrays(*size, uneven)
            if isinstance(alpha, str):
                peer = partial(ana_cont_rule, arrays, alpha)
            else:
                peer = partial(peers.ana_cont, float_inputs(arrays.problem()), anneal=False)
            ours, theirs = least(partial(spelled, arrays, form, alpha=alpha), peer, seconds=3)
            row(work, size, ours, "ana_cont", theirs)
    for size in SIZES:
        arrays = workloads.Arrays(*size)
        peer = partial(peers.triqs, float_inputs(arrays.problem()), anneal=False)
        ours, theirs = least(partial(spelled, arrays), peer)
        row("`np.linspace`", size, ours, "TRIQS maxent", theirs)
    for size in SIZES if peers.DUAL_PERSPECTIVE else ():
        arrays = workloads.Arrays(*size)
        inputs, rho = float_inputs(arrays.problem()), refmem.solve(arrays.problem()).rho.float64
        theirs = peers.time_dual_perspective(inputs, inputs.weights @ rho, peers.TOLERANCES[0], 10)[1]
        row("`np.linspace`", size, *least(partial(spelled, arrays)), "DualPerspective", theirs)


def beside_ana_cont(problem, seconds):
    import peers

    inputs = float_inputs(problem)
    return least(
        lambda: refmem.solve(workloads.from_doubles(problem, inputs)).rho.text,
        partial(peers.ana_cont, inputs, anneal=False),
        seconds=seconds,
    )


def other_problems(folder):
    size = (100, 500)
    for work, problem in {
        "β = 100": workloads.two_peaks(*size, beta=100),
        "`bosonic`": workloads.two_peaks(*size, "bosonic"),
        "`laplace`": workloads.two_peaks(*size, "laplace"),
        "`fermionic-matsubara`": workloads.two_peaks(50, 500, "fermionic-matsubara"),
        "a full covariance": workloads.Arrays(*size).problem("correlated"),
    }.items():
        ours, theirs = beside_ana_cont(problem, 2.5)
        row(f"`np.linspace`, {work}", size, ours, "ana_cont", theirs)
    times = np.array([beside_ana_cont(workloads.drawn(seed), 0.5) for seed in range(DRAWN)])
    ratios, (ours, theirs) = times[:, 1] / times[:, 0], np.exp(np.log(times).mean(axis=0))
    work = f"the geometric mean of {DRAWN} drawn problems, with ratios from {ratios.min():.2g} to {ratios.max():.2g}"
    row(work, None, ours, "ana_cont", theirs)


def svd(folder):
    small, large = (12, 1300), (32, 1500)
    problems = [("`laplace`", workloads.laplace(*size)) for size in (small, large)]
    for kernel in ("fermionic", "bosonic", "fermionic-matsubara", "bosonic-matsubara", "legendre"):
        parts = 1 + KERNELS[kernel].is_complex
        problems += [
            (f"`{kernel}`", workloads.two_peaks(rows // parts, count, kernel))
            for rows, count in (small, large)
        ]
    for name, form in {"`np.linspace`": "arrays", "a matrix of doubles": "matrix"}.items():
        problems.append((name, workloads.Arrays(*large).problem(form)))
    for name, problem in problems:
        ours, bits = (
            least(partial(refmem.svd, problem), seconds=1)[0],
            workloads.least_bits(refmem.svd(problem)),
        )
        peer = importlib.util.find_spec("flamp") and least(workloads.flamp_svd(problem, bits))[0]
        row(f"SVD, {name}", (problem.rows, len(problem.omega)), ours, f"`flamp.svd`, {bits} bits", peer)


def features(folder):
    arrays, window = workloads.Arrays(*SIZES[0]), [refmem.Observable(range=["0.5", "2.5"])]
    for work, fields in {
        "`historic`": {"alpha": refmem.Alpha(rule="historic", target=1.25 * SIZES[0][0])},
        "`bryan`": {"alpha": "bryan"},
        "`linefit`": {"alpha": "linefit"},
        "with its certificate, as a command solves": {"certify": True},
        "the kernel as a matrix of 12 decimals": {"form": "cells"},
        "the kernel as a formula": {"form": "formula"},
        "2,000 Monte Carlo samples": {"form": "samples"},
        "an error bar": {"observables": window},
        "preblur of TRIQS": {"form": "ranges", "preblur": "0.1"},
        "preblur of TRIQS, `np.linspace`": {"preblur": "0.1"},
        "preblur of ana_cont": {"form": "ranges", "preblur": refmem.Preblur("0.1", "ana_cont")},
    }.items():
        ours, plain = least(partial(spelled, arrays, **fields), partial(spelled, arrays), seconds=1.5)
        row(work, SIZES[0], ours, "one plain solve", plain)
    whole = refmem.Grid(refmem.Range(-5, 5, SIZES[0][1]), continuous=True)
    for work, call in {
        "both bounds of an observable": lambda: refmem.bounds(
            arrays.problem(observables=window), 2 * SIZES[0][0]
        ),
        "a continuous spectrum": lambda: refmem.solve(arrays.problem().replace(omega=whole)).rho.text,
    }.items():
        ours, plain = least(call, partial(spelled, arrays), seconds=1.5)
        row(work, SIZES[0], ours, "one plain solve", plain)
    problem = refmem.load("four-peaks")
    row("`four-peaks`", (problem.rows, len(problem.omega)), *least(lambda: refmem.solve(problem).rho.text))


def _time_and_memory(call):
    start = time.process_time()
    call()
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _solve_largest(form, uneven, alpha, certify=False, noise=1e-3):
    spelled(workloads.Arrays(*LARGEST, uneven, noise), form, certify, alpha=alpha)


def _solve_file(path):
    refmem.save(refmem.solve(refmem.load(path), certify=True), path.with_name("result"))


def memory(folder):
    def measure(work, size, call):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            seconds, megabytes = pool.submit(_time_and_memory, call).result()
        row(f"{work}, in {megabytes:.0f} MB", size, seconds)

    others = {
        "`classic` with its certificate": ("arrays", False, "classic", True),
        "`bryan` with its certificate": ("arrays", False, "bryan", True),
        "`classic` on a matrix of doubles": ("matrix", False, "classic"),
        "the kernel as a formula": ("formula", False, 10),
        "noise 1e-14, where float64 cannot start": ("arrays", False, 10, False, 1e-14),
        "a full covariance": ("correlated", False, 10),
        "a full covariance with its certificate": ("correlated", False, 10, True),
        "a full covariance under `chi2kink`": ("correlated", False, "chi2kink"),
    }
    for work, choices in (SPECTRA | others).items():
        measure(work, LARGEST, partial(_solve_largest, *choices))
    for name in ("kernel.npy", "kernel.txt"):
        path = workloads.Arrays(*LARGEST).kernel_file(folder, name)
        measure(f"from `{name}` to a result folder", LARGEST, partial(_solve_file, path))
    path = workloads.samples_file(folder, 90_000, 50)
    measure("reading samples from text", (90_000, 50), partial(refmem.load, path))


def commands(folder):
    # As after `pip install`, the modules are compiled once.
    environment = os.environ | {
        "PYTHONPYCACHEPREFIX": str(folder / "compiled"),
        "PYTHONDONTWRITEBYTECODE": "",
    }

    def command(*words):
        return partial(
            subprocess.run, [sys.executable, *words], check=True, capture_output=True, env=environment
        )

    for words in ("--help", "solve two-peaks", "check two-peaks"):
        calls = command("-m", "refmem", *words.split()), command("-c", "import numpy")
        least(*calls, seconds=1e-9)
        ours, numpy = least(*calls)
        row(f"`refmem {words}`", None, ours, "`import numpy`", numpy)
    row(
        "`refmem sweep bryan two-peaks`", None, *least(command("-m", "refmem", "sweep", "bryan", "two-peaks"))
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (spectra, other_problems, svd, features, memory, commands)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().only
    # A process inherits its parent's peak of memory, so the server that makes them starts now.
    multiprocessing.forkserver.ensure_running()
    print("| work | size | refmem | against | its time | its time over ours |\n|---|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for part in chosen:
            parts[part](Path(scratch))
