"""Golden cases beyond the grid: IR bases, and spectra on a whole window."""

import workloads

from refmem import Data, Grid, Kernel, Model, Problem, Range


def ir_basis(cutoff, digits=34, floor="1e-30", kernel="fermionic", points=5):
    """Λ = βω_max is the `cutoff`, with β = 10."""
    return Problem(
        Kernel(kernel, beta=10),
        Grid(Range(f"-{cutoff}/10", f"{cutoff}/10", points), continuous=True),
        Data(Range(0, 10, points), continuous=True, matsubara=[0, 100]),
        digits=digits,
        floor=floor,
    )


def problems():
    cases = {
        f"svd-ir-{name}": ir_basis(cutoff, floor="1e-31" if cutoff < 1000 else "5e-31").replace(
            description=f"The fermionic IR basis at Λ = {name}: catches functions that are lost to rounding or to "
            "a coarse quadrature"
        )
        for name, cutoff in (("10", 10), ("100", 100), ("1e3", 1000), ("1e4", 10_000))
    }
    mild = workloads.two_peaks(17, 41, digits=34)
    mild = mild.replace(omega=Grid(mild.omega.values, continuous=True))
    return cases | {
        "continuous": mild.replace(
            description="The optimum over all functions on the window: catches a coarse grid"
        ),
        "continuous-historic": mild.replace(
            model=Model("1/(4 + omega^2)", norm=1),
            constraints=[("1", 1)],
            alpha="historic",
            description="A continuous spectrum with a norm: catches a model that is normalised on another grid",
        ),
        "svd-ir-bosonic": ir_basis(40, floor="1e-16", kernel="bosonic-full").replace(
            description="The regularised Bose basis at ω_max = 4: catches a wrong power of ω_max in its singular values"
        ),
        "svd-ir-laplace": Problem(
            "laplace",
            Grid(Range(-1, 20, 8), continuous=True),
            Data(Range(1, 4, 4), continuous=True),
            digits=34,
            floor="1e-16",
            description="The continuous Laplace basis on windows without symmetry: catches a code that assumes parity",
        ),
    }
