"""Maximum-entropy spectra and bases with every printed digit proved.

Names are imported on first use: pytest loads this file at every start, and `refmem --help` should not
wait for numpy.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "audit.selection": ["select_cases"],
    "backends.export": ["export"],
    "errors": ["InputError", "NoAnswer", "RefmemError"],
    "files.golden": ["generate", "verify"],
    "files.problem_reader": ["load"],
    "files.problem_writer": ["save_problem"],
    "files.results": ["load_result", "save"],
    "problem.data": ["Data"],
    "problem.entropy": ["Entropy"],
    "problem.grid": ["Grid"],
    "problem.kernel": ["Kernel"],
    "problem.model": ["Constraint", "Model"],
    "problem.numbers": ["Range"],
    "problem.problem": ["Problem"],
    "problem.sampling": ["Sampling"],
    "problem.settings": ["Alpha", "Search"],
    "reference.basis": ["svd"],
    "reference.mock": ["mock_data", "model_spectrum"],
    "reference.peaks": ["Delta", "Gaussian"],
    "reference.measures": [
        *("assess", "gk_entropy", "order_for_shape", "renyi_entropy", "shannon_entropy", "tsallis_entropy")
    ],
    "reference.models": ["compare_models"],
    "reference.scan": ["scan"],
    "reference.result": ["Result", "Table"],
    "reference.spectrum": ["solve"],
    "reference.tj_model": ["tj_hole"],
    "report.basis": ["audit_svd"],
    "report.oracle": ["Oracle"],
    "report.plots": ["plot"],
    "report.spectrum": ["audit_spectrum"],
    "report.sweeps": ["sweep_bryan", "sweep_omega_min", "sweep_svd"],
    "sampling.average": ["sample"],
    "sampling.exact": ["amplitude_probability", "mean_weights", "sampling_limit"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'refmem' has no attribute {name!r}")
    return getattr(import_module(f"refmem.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
