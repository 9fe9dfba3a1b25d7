"""What the commands share: their options, the pool of workers, and the way from a problem to its output."""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import refmem
from refmem.errors import InputError
from refmem.files.locations import locate, name_of
from refmem.files.manifest import check_replaceable

from .terminal import complain, show, show_table

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from refmem.problem.problem import Problem
    from refmem.results.result import Result
    from refmem.results.table import Table

_MOST_JOBS = 256


def add_problem(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("problem", metavar="PROBLEM", help="a problem file, a result folder or a golden case")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="DIR", help="write the result folder here")
    parser.add_argument(
        "--plot",
        nargs="?",
        const="",
        metavar="FILE",
        help="draw it as .png, .pdf or .svg (default: DIR.png, beside the result folder)",
    )


def add_arithmetic(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--arithmetic",
        choices=("flint", "mpmath"),
        default="flint",
        help="what the solvers run on; the digits are the same (default: flint)",
    )


def add_proved_options(parser: argparse.ArgumentParser) -> None:
    add_problem(parser)
    add_output(parser)
    parser.add_argument(
        "--digits", type=int, metavar="N", help="significant digits, in place of the problem's"
    )
    add_arithmetic(parser)


def method_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """A result that will be saved needs its certificate."""
    return {"arithmetic": arguments.arithmetic, "certify": arguments.output is not None}


def add_jobs(parser: argparse.ArgumentParser) -> None:
    """Both options set `jobs`, for `pool`."""
    workers = parser.add_mutually_exclusive_group()
    workers.add_argument(
        "-j", "--jobs", type=int, default=1, metavar="N", help="processes to use (default: 1)"
    )
    workers.add_argument(
        "--scheduler",
        dest="jobs",
        default=argparse.SUPPRESS,
        metavar="ADDRESS",
        help="use the workers of this Dask scheduler, such as tcp://HOST:8786",
    )


def pool(jobs: int | str) -> AbstractContextManager["Executor | None"]:
    """So many worker processes, or the workers of the Dask scheduler at that address; None for one job."""
    return _cluster(jobs) if isinstance(jobs, str) else _processes(jobs)


@contextmanager
def _cluster(address: str) -> Iterator["Executor"]:
    from concurrent.futures import CancelledError

    try:
        dask = import_module("distributed")
    except ImportError:
        raise InputError('--scheduler: needs Dask; install it with pip install "refmem[dask]"') from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("--scheduler: is empty; give the address that `dask scheduler` prints")
    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: could not connect to {address} ({error}); give the address that `dask scheduler` prints"
        ) from None
    with client:
        if not client.nthreads():
            complain(f"waiting for workers; start them with `dask worker {address} --nthreads 1`")
        try:
            yield client.get_executor(pure=False)
        except dask.KilledWorker:
            raise refmem.NoAnswer(
                "one task killed several workers, perhaps for memory; give them more"
            ) from None
        except CancelledError:
            raise refmem.NoAnswer(f"the scheduler at {address} has gone, or has cancelled the work") from None


@contextmanager
def _processes(jobs: int) -> Iterator["Executor | None"]:
    """They are spawned: a forked FLINT can hang."""
    if not 1 <= jobs <= _MOST_JOBS:
        raise InputError(f"--jobs: must be from 1 to {_MOST_JOBS}")
    if jobs == 1:
        yield None
        return
    import multiprocessing
    import signal
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    # Ctrl-C reaches the workers too, but it is this process that ends them.
    executor = ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield executor
    except BaseException as error:
        # Python 3.11 prints a traceback if the pool finds its workers gone while it holds a cancelled task.
        # So the tasks go first, and there is no `with`, whose second shutdown would take that back.
        executor.shutdown(wait=False, cancel_futures=True)
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
            worker.join()
        if isinstance(error, BrokenExecutor):
            raise refmem.NoAnswer("a worker process died, perhaps for memory; use fewer --jobs") from None
        raise
    executor.shutdown()


def load_problem(arguments: argparse.Namespace) -> "Problem":
    problem: Problem = refmem.load(arguments.problem)
    digits = getattr(arguments, "digits", None)
    return problem if digits is None else problem.replace(digits=digits)


def deliver(
    arguments: argparse.Namespace,
    compute: Callable[["Problem"], "Result"],
    describe: Callable[["Result"], None] | None = None,
) -> None:
    """Check where the output goes, compute, save, print and plot; `describe` adds to the summary."""
    if arguments.output is not None:
        check_replaceable(arguments.output)
    picture = _picture_path(arguments)
    result = compute(load_problem(arguments))
    if arguments.output is not None:
        refmem.save(result, arguments.output)
    if picture is not None:
        refmem.plot(result, picture)
    _summarise(result, describe)
    show("Nothing is saved without -o DIR." if arguments.output is None else f"Wrote {arguments.output}")
    if picture is not None:
        show(f"Wrote {picture}")


def show_observables(problem: "Problem", table: "Table", *headings: str) -> None:
    rows = zip(problem.observable_labels, table.float64, strict=True)
    show_table(("observable", *headings), [[label, *(f"{x:.8g}" for x in row)] for label, row in rows])


def _picture_path(arguments: argparse.Namespace) -> str | None:
    if arguments.plot is None:
        return None
    from refmem.report.drawing import check_picture_target

    folder = None if arguments.output is None else os.path.normpath(arguments.output)
    path: str = arguments.plot or f"{folder or name_of(locate(arguments.problem))}.png"
    if folder is not None and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InputError(
            f"--plot: {path} would be a stray file in the result folder; put it beside the folder"
        )
    check_picture_target(path)
    return path


def _summarise(result: "Result", describe: Callable[["Result"], None] | None) -> None:
    problem = result.problem
    digits = "" if result.status == "sampled" else f", {result.digits} digits"
    show(f"{result.kind}: {result.status}{digits} ({problem.rows} data, {len(problem.omega)} grid points)")
    width = max(map(len, result.values), default=0)
    for name, value in result.values.items():
        show(f"  {name:<{width}} = {value}")
    if describe is not None:
        describe(result)
    for note in result.notes:
        show(f"Note: {note}")
