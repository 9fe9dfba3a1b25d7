"""The CPU time of one observable's error bar and of its bounds, in units of a plain solve of the same problem.

python tools/observables_speed.py
"""

import time

import workloads

import refmem


def seconds(method, *arguments):
    """The least of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        method(*arguments)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    problems = {name: refmem.load(name) for name in ("two-peaks", "low-noise", "four-peaks")}
    problems["two peaks, large"] = workloads.two_peaks(1000, 2001)
    problems["two-peaks, continuous"] = problems["two-peaks"].replace(
        omega=refmem.Grid(problems["two-peaks"].omega.values, continuous=True)
    )
    print("| problem | data × points | solve with the error bar | both bounds |\n|---|---|---|---|")
    for name, problem in problems.items():
        observed, unit = (
            problem.replace(observables=[refmem.Observable(range=["0.5", "2.5"])]),
            seconds(refmem.solve, problem),
        )
        ratios = (
            seconds(refmem.solve, observed) / unit,
            seconds(refmem.bounds, observed, 2 * problem.rows) / unit,
        )
        print(
            f"| {name} | {problem.rows} × {len(problem.omega)} | {ratios[0]:.1f} | {ratios[1]:.1f} |",
            flush=True,
        )
