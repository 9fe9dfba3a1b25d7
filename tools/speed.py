"""Print the table of docs/speed.md. The peers' installation is described in tools/peers.py; add `flamp`.

OPENBLAS_NUM_THREADS=1 python tools/speed.py [--data FOLDER] [--only svd spectrum ...]
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import workloads

import refmem
from refmem.methods.inputs import float_inputs

PUBLIC_FILES = {
    "triqs_srvo3_gtau.dat": ('type = "fermionic"\nbeta = 37.5\nscale = -1', '"x", "value", "error"'),
    "alps_U2_Gomegain.dat": ('type = "fermionic-matsubara"', '"x", "re", "re_error", "im", "im_error"'),
}


def best(call, seconds=3):
    """The least time of as many runs as fit into `seconds`."""
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def from_file(function, problem, folder):
    path = Path(tempfile.mkdtemp(dir=folder), "problem.toml")
    refmem.save_problem(problem, path)
    return lambda: function(refmem.load(path))


def row(work, ours, against, theirs, remark=""):
    ratio = f"{theirs / ours:.3g} times as fast" if theirs > ours else f"{ours / theirs:.3g} times its time"
    print(f"| {work} | {ours:.3g} s | {against} | {theirs:.3g} s | {ratio}{remark} |", flush=True)


def svd(folder):
    for size in ((8, 1000), (12, 1500), (32, 1500), (64, 2000)):
        problem = workloads.laplace(*size)
        bits, ours = workloads.least_bits(refmem.svd(problem)), best(from_file(refmem.svd, problem, folder))
        for name, peer in (("flamp.svd", workloads.flamp_svd), ("mpmath.svd_r", workloads.mpmath_svd)):
            row("SVD, {} × {}".format(*size), ours, f"`{name}`, {bits} bits", best(peer(problem, bits)))
    problem = refmem.load("four-peaks")
    peer = workloads.mpmath_svd(problem, workloads.least_bits(refmem.svd(problem)))
    row(
        "spectrum, `four-peaks`",
        best(from_file(refmem.solve, problem, folder)),
        "its `mpmath.svd_r`",
        best(peer),
    )


def against_peer(work, ours, problem, name, remark=""):
    import peers

    peer = partial(
        {"ana_cont": peers.ana_cont, "TRIQS maxent": peers.triqs}[name], float_inputs(problem), anneal=False
    )
    true = refmem.solve(problem).rho.float64
    row(work, ours, f"{name}, off by {abs(peer() - true).max() / true.max():.0e}", best(peer), remark)


def spectrum(folder):
    large = workloads.two_peaks(200, 1000)
    problems = {
        "41 × 201": workloads.two_peaks(41, 201),
        "200 × 1000": large,
        "200 × 1000, τ uneven": workloads.uneven(large, x=True),
        "200 × 1000, ω uneven": workloads.uneven(large, omega=True),
        "200 × 1000, both uneven": workloads.uneven(large, x=True, omega=True),
        "200 × 1000, `cosh`": workloads.two_peaks(200, 1000, "cosh"),
        "400 × 2000": workloads.two_peaks(400, 2000),
    }
    for label, problem in problems.items():
        ours = best(from_file(refmem.solve, problem, folder))
        for name in ("ana_cont", "TRIQS maxent"):
            against_peer(f"spectrum, {label}", ours, problem, name)


def alpha(folder):
    for size in ((41, 201), (200, 1000), (100, 4000)):
        problem, label = workloads.two_peaks(*size), "{} × {}".format(*size)
        single = best(from_file(refmem.solve, problem, folder))
        historic = problem.replace(alpha=refmem.Alpha(rule="historic", target=1.25 * size[0]))
        row(f"historic α, {label}", best(from_file(refmem.solve, historic, folder)), "one solve", single)
        grid = problem.replace(alpha=refmem.Alpha(grid=refmem.Range("0.1", "1e5", 40, "log")))
        row(f"scan of 40, {label}", best(from_file(refmem.scan, grid, folder)), "one solve", single)


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _time_and_memory(path):
    refmem.solve(workloads.two_peaks(5, 9))
    before = _peak_megabytes()
    refmem.solve(refmem.load(path))
    added, peak = _peak_megabytes() - before, _peak_megabytes()
    return best(lambda: refmem.solve(refmem.load(path))), added, peak


def in_new_process(path):
    """Seconds, and the megabytes that the solve adds and that the process reaches."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_time_and_memory, path).result()


def scaling(folder):
    found = {}
    for size in ((200, 1000), (200, 10000), (2000, 1000)):
        refmem.save_problem(workloads.two_peaks(*size), Path(folder, "scaling.toml"))
        found[size] = in_new_process(Path(folder, "scaling.toml"))
    seconds, memory, _ = found.pop((200, 1000))
    for size, (ours, added, _) in found.items():
        remark = f", {added / memory:.2g} times its memory"
        row("spectrum, {} × {}".format(*size), ours, "200 × 1000", seconds, remark)


def public(folder, data):
    for name, (kernel, columns) in PUBLIC_FILES.items():
        path = Path(folder, "public.toml")
        path.write_text(
            f"[kernel]\n{kernel}\n[omega]\nmin = -10\nmax = 10\ncount = 500\n[alpha]\nvalue = 1\n"
            f"[data]\nfile = '{Path(data, name).resolve()}'\ncolumns = [{columns}]\n"
        )
        ours, _, peak = in_new_process(path)
        against_peer(f"`{name}`", ours, refmem.load(path), "TRIQS maxent", f", in {peak:.0f} MB")


def start(folder):
    def seconds(*command):
        return best(partial(subprocess.run, command, check=True, capture_output=True))

    numpy = seconds(sys.executable, "-c", "import numpy")
    for words in ("--help", "golden list"):
        row(
            f"`refmem {words}`",
            seconds(Path(sys.executable).with_name("refmem"), *words.split()),
            "`import numpy`",
            numpy,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scaling, public, svd, spectrum, alpha, start)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help=f"a folder that holds {' and '.join(PUBLIC_FILES)}")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    parts["public"] = partial(public, data=arguments.data) if arguments.data else lambda folder: None
    print("| work | refmem | against | its time | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            parts[part](scratch)
