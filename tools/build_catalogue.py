"""Write the golden cases into golden/.

python tools/build_catalogue.py [NAME]...
"""

import sys
from importlib import import_module
from pathlib import Path

import workloads
from figures import extended_mem, generalized_entropies

import refmem
from refmem import Alpha, Data, Entropy, Kernel, Range, Search
from refmem.problem import kernels

TOOLS = Path(__file__).parent
DIGITS = 34
METHODS = {
    "matrix": refmem.solve_matrix,
    "svd": refmem.svd,
    "bounds": refmem.bounds,
}  # by the first word of a name
BASES = (
    *("cosh", "thermal", "bosonic", "fermionic", "formula"),
    *("bosonic-matsubara", "fermionic-matsubara", "fermionic-matsubara-im"),
)


def bases():
    cases = {
        "svd-laplace-32": workloads.laplace(32, 1500, DIGITS).replace(
            description="Figure 1 with 32 times: rounding the kernel to doubles loses half the functions"
        )
    }
    for name in BASES:
        problem = workloads.two_peaks(6 if kernels.KERNELS[name].is_complex else 12, 151, name)
        points = Data(problem.data.x, n=problem.data.n)
        description = f"The basis of the {name} kernel"
        cases[f"svd-{name}"] = problem.replace(
            data=points, alpha=None, digits=DIGITS, description=description
        )
    hilbert = [[f"1/{row + column + 1}" for column in range(40)] for row in range(16)]
    cases["svd-matrix"] = refmem.Problem(
        Kernel("matrix", matrix=hilbert),
        Range(0, 39, 40),
        Data(Range(0, 15, 16)),
        digits=DIGITS,
        description="The basis of a given matrix: Hilbert's, 16 × 40",
    )
    return cases


def methods():
    """One case for each entropy, rule and search space."""
    mild = workloads.two_peaks(21, 101, digits=DIGITS)
    moments = [("1", 1), ("omega", 0), ("omega^2", 1)]
    variants = {
        "entropy-gk": ("The GK entropy", {"entropy": "gk"}),
        "entropy-br": (
            "The Burnier–Rothkopf entropy",
            {"entropy": "br", "model": "exp(-omega^2/8)/5", "alpha": 1},
        ),
        "entropy-renyi": ("The Rényi entropy of order 1/2", {"entropy": Entropy("renyi", "1/2")}),
        "entropy-compact": ("Order 2, whose spectrum has compact support", {"entropy": Entropy("renyi", 2)}),
        "rule-historic": ("α from χ² = the number of data", {"alpha": "historic"}),
        "rule-classic": ("α from −2αS = Σ λ/(α + λ)", {"alpha": "classic"}),
        "rule-bryan": (
            "The average over α",
            {"alpha": Alpha(rule="bryan", grid=Range("0.01", 100, 21, "log"))},
        ),
        "rule-chi2kink": (
            "α from the kink of χ²(α)",
            {"alpha": Alpha(rule="chi2kink", grid=Range("1e-3", "1e9", 13, "log"))},
        ),
        "space-svd-cut": ("Bryan's space cut to 7 functions", {"search": Search("svd", 7)}),
        "space-svd-extended": ("Bryan's space extended to 30 functions", {"search": Search("svd", 30)}),
        "space-fourier": ("9 Fourier functions", {"search": Search("fourier", 9)}),
        "constraints-norm": ("Data with an exact norm", {"constraints": moments[:1]}),
        "constraints-alone": (
            "No data: mean and variance at order 3/4 give Student's t",
            {"kernel": None, "data": None, "constraints": moments, "entropy": Entropy("renyi", "3/4")},
        ),
    }
    return {name: mild.replace(description=line, **fields) for name, (line, fields) in variants.items()}


def problems():
    files = {path.stem: refmem.load(path) for path in (TOOLS / "problems").glob("*.toml")}
    papers = extended_mem.problems() | generalized_entropies.problems()
    found = files | papers | bases() | methods()
    for path in (TOOLS / "cases").glob("*.py"):
        found |= import_module(f"cases.{path.stem}").problems()
    return dict(sorted(found.items()))


if __name__ == "__main__":
    for name, problem in problems().items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            result = METHODS.get(name.split("-")[0], refmem.solve)(problem)
            refmem.save(result, TOOLS.parent / "golden" / name)
            print(f"{name}: {result.status}")
