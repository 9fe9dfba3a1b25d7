"""Golden cases with observables: their error bars, and their bounds."""

import workloads

from refmem import Alpha, Data, Grid, Kernel, Observable, Problem, Range


def problems():
    windows = [Observable(range=[-2, 0]), Observable(range=[3, 5]), "omega^2"]
    mild = workloads.two_peaks(11, 41, digits=34, observables=windows)
    normalised = mild.replace(constraints=[("1", 1)])
    continuous = mild.replace(omega=Grid(Range(-5, 5, 11), continuous=True))
    return {
        "error-bars": mild.replace(
            description="Error bars: catches a variance that leaves out the correlations between grid points"
        ),
        "error-bars-constrained": normalised.replace(
            entropy="br",
            description="Error bars under a sum rule: catches a covariance that ignores it, or has Shannon's curvature",
        ),
        "error-bars-bryan": mild.replace(
            alpha=Alpha(rule="bryan", grid=Range("0.1", 100, 7, "log")),
            description="Error bars averaged over α: catches a bar that leaves out how the value moves with α",
        ),
        "bounds": mild.replace(
            alpha=Alpha(target=22),
            description="Bounds, of which one is zero: catches a search that stops early",
        ),
        "bounds-band": normalised.replace(
            observables=[Observable(centre=Range(-2, 2, 5), width="0.5")],
            alpha=Alpha(target=22),
            description="A sliding window under a sum rule: catches a constraint that is only fitted",
        ),
        "bounds-continuous": continuous.replace(
            alpha=Alpha(target=22),
            description="Bounds over every measure: catches a dual inequality that is tested only on a grid",
        ),
        "error-bars-continuous": continuous.replace(
            description="Error bars of integrals: catches a window whose ends are moved to grid points"
        ),
        "bounds-endless": Problem(
            Kernel("laplace-omega2"),
            Range(0, 4, 17),
            Data([1, 2, 3], ["0.368", "0.135", "0.05"], "0.01"),
            observables=["1", "omega^2"],
            digits=34,
            description="A kernel that vanishes at ω = 0: catches a finite bound on weight that no datum sees",
        ),
    }
