"""refmem sample"""

import argparse
import dataclasses
from typing import TYPE_CHECKING

from .common import add_output, add_problem, deliver

if TYPE_CHECKING:
    from refmem.problem.problem import Problem
    from refmem.results.result import Result

_SETTINGS = {
    "vary": ("WHAT", "both (the default), weights or positions"),
    "count": ("N", "delta functions (default: 256)"),
    "shape": ("A", "of the weights' Dirichlet distribution (default: 1)"),
    "target": ("CHI2", "the largest χ² allowed (default: the number of data)"),
    "seed": ("N", "the same seed repeats the run (default: 0)"),
    "chains": ("N", "independent chains (default: 4)"),
    "noise": ("L1", "stop once the noise on 64 bins is this share of the norm (default: 0.005)"),
    "draws": ("N", "the most draws of each chain (default: 100000)"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem(parser)
    add_output(parser)
    parser.add_argument(
        "--limit", action="store_true", help="do not sample: give the proved limit of many delta functions"
    )
    settings = parser.add_argument_group("in place of the keys of [sampling]")
    for key, (name, summary) in _SETTINGS.items():
        settings.add_argument(f"--{key}", metavar=name, help=summary)


def run(arguments: argparse.Namespace) -> None:
    from refmem.sampling.average import sample
    from refmem.sampling.exact import sampling_limit

    changes = {key: value for key in _SETTINGS if (value := getattr(arguments, key)) is not None}

    def compute(problem: "Problem") -> "Result":
        problem = problem.replace(sampling=dataclasses.replace(problem.sampling, **changes))
        return sampling_limit(problem) if arguments.limit else sample(problem)

    deliver(arguments, compute)
