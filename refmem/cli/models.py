"""refmem models"""

import argparse
import os
from typing import Any

import refmem
from refmem.errors import InputError

from .common import add_jobs, add_proved_options, deliver, method_options, pool


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)
    parser.add_argument(
        "--model",
        action="append",
        metavar="MODEL",
        help="a formula in omega, a file of values, or 'flat'; repeat it (default: the problem's [[models]])",
    )
    parser.add_argument("--norm", metavar="X", help="rescale each --model to this norm")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=0.1,
        metavar="X",
        help="the spread that counts as staying put (default: 0.1)",
    )
    add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    def compute(problem: Any) -> Any:
        models = [_model(text, arguments.norm, problem) for text in arguments.model or ()] or problem.models
        if len(models) < 2:
            raise InputError("models: give two or more, each with --model or under [[models]] in the problem")
        return refmem.compare_models(
            problem, models, tolerance=arguments.tolerance, executor=executor, **method_options(arguments)
        )

    with pool(arguments.jobs) as executor:
        deliver(arguments, compute)


def _model(text: str, norm: str | None, problem: Any) -> Any:
    from refmem.files.problem_reader import read_model

    if text == "flat":
        return refmem.Model(norm=norm)
    if os.path.isfile(text):
        return refmem.Model(values=read_model(text, problem.omega).values, norm=norm)
    try:
        return refmem.Model(formula=text, norm=norm)
    except InputError as error:
        raise InputError(f"--model {text[:60]}: there is no such file, and as a formula: {error}") from None
