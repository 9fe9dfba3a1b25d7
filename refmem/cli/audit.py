"""refmem audit svd | spectrum"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refmem.backends import BUILT_IN, CONTINUOUS, TIMEOUT
from refmem.errors import InputError

from . import audit_bars, audit_run
from .common import add_problem
from .findings import add_findings, check_targets, present
from .terminal import complain

if TYPE_CHECKING:
    from refmem.report.basis import BasisAudit
    from refmem.report.continuous_basis import ContinuousAudit
    from refmem.report.series import SeriesAudit
    from refmem.report.spectrum import SpectrumAudit

_FILE, _COMMAND = "file", "command"
_GOES_WITH = {
    "values": "file",
    "errors": "file",
    "error_column": "file",
    "alphas": "file",
    "functions": "digits",
    "size": "space",
}


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    audit_run.configure(kinds.add_parser("run", help=audit_run.SUMMARY))
    audit_bars.configure(kinds.add_parser("bars", help=audit_bars.SUMMARY))
    svd = kinds.add_parser("svd", help="where double-precision SVDs lose the basis")
    spectrum = kinds.add_parser("spectrum", help="how far spectra are from the optimum, and why")
    files = {
        "svd": "a table with a row for each ω and a column for each function, or a result folder",
        "spectrum": "a table with the column ρ, or any ω and then ρ; or a result folder",
    }
    add_problem(svd)
    spectrum.add_argument(
        "problem",
        nargs="?",
        metavar="PROBLEM",
        help="a problem file, a result folder, a golden case or a folder of cases (default: the plain golden spectra)",
    )
    for kind, command in (("svd", svd), ("spectrum", spectrum)):
        command.add_argument(
            "--backend",
            action="append",
            metavar="NAME",
            help=f"{', '.join(BUILT_IN[kind])} (the default is all), or module:function; may be repeated"
            + f"; for a continuous basis also {' and '.join(CONTINUOUS)}" * (kind == "svd"),
        )
        command.add_argument("--file", metavar="FILE", help=f"a code's answer: {files[kind]}")
        command.add_argument(
            "--digits", type=int, metavar="N", help="exit with 1 unless all have N correct digits"
        )
        command.add_argument(
            "--timeout",
            type=float,
            metavar="SECONDS",
            help=f"the time that each backend may take (default: {TIMEOUT}, and no limit for refmem's own)",
        )
        add_findings(command)
    svd.add_argument("--values", metavar="FILE", help="the singular values that go with --file")
    svd.add_argument("--functions", type=int, metavar="K", help="hold only the first K functions to --digits")
    spectrum.add_argument(
        "--command",
        dest="program",
        metavar='"PROGRAM ARGS"',
        help="run this, without a shell, in a folder of exported inputs, into which it writes rho.txt",
    )
    alpha = spectrum.add_mutually_exclusive_group()
    alpha.add_argument(
        "--alpha", metavar="ALPHA", help="the α at which the code solved, if not the problem's"
    )
    alpha.add_argument(
        "--alphas", metavar="FILE", help="the α of a scan, which has a column of --file for each"
    )
    errors = spectrum.add_mutually_exclusive_group()
    errors.add_argument("--errors", metavar="FILE", help="the standard errors that go with --file")
    errors.add_argument(
        "--error-column", type=int, metavar="N", help="the column of --file that holds them, counted from 1"
    )
    spectrum.add_argument(
        "--sampling-limit",
        action="store_true",
        help="compare with what the problem's [sampling] tends to for many delta functions",
    )
    spectrum.add_argument("--space", metavar="NAME", help="the space that the code searches, such as svd")
    spectrum.add_argument("--size", type=int, metavar="N", help="its number of functions")


def run(arguments: argparse.Namespace) -> int:
    from refmem.backends.running import check_timeout, named

    _check(arguments)
    check_timeout(arguments.timeout)
    check_targets(arguments)
    codes = named(arguments.kind, arguments.backend or ())
    audit = _audit_svd(arguments, codes) if arguments.kind == "svd" else _audit_spectrum(arguments, codes)
    present(audit, arguments)
    for name in audit.crashed:
        complain(f"{name} {audit.failures[name]}")
    options = {"functions": arguments.functions} if arguments.kind == "svd" else {}
    if short := arguments.digits and audit.short_of(arguments.digits, **options):
        complain(f"short of {arguments.digits} digits: {', '.join(short)}")
    return int(bool(short or audit.crashed))


def _audit_svd(arguments: argparse.Namespace, codes: dict[str, object]) -> "BasisAudit | ContinuousAudit":
    from refmem.arithmetic import DOUBLE
    from refmem.audit.truth import problem_of
    from refmem.backends.answer_files import read_basis
    from refmem.report.basis import audit_svd

    if arguments.file is not None:
        with DOUBLE:
            omega = problem_of(arguments.problem).omega.points(DOUBLE)
        codes[_FILE] = read_basis(arguments.file, omega, arguments.values)
    return audit_svd(arguments.problem, codes or None, timeout=arguments.timeout)


def _audit_spectrum(arguments: argparse.Namespace, codes: dict[str, object]) -> "SpectrumAudit | SeriesAudit":
    from refmem.arithmetic import DOUBLE
    from refmem.audit.truth import problem_of
    from refmem.backends.answer_files import read_alphas, read_errors, read_spectra
    from refmem.backends.command import Command
    from refmem.files.locations import name_of
    from refmem.problem.settings import Search
    from refmem.report.series import SeriesAudit
    from refmem.report.spectrum import audit_spectrum
    from refmem.sampling.exact import sampling_limit

    def audit(source: Any, finished: Any = None, **options: Any) -> "SpectrumAudit":
        source = sampling_limit(problem_of(source)) if arguments.sampling_limit else source
        chosen = codes if finished is None else codes | {_FILE: finished}
        space = arguments.space and Search(arguments.space, arguments.size)
        options = {"alpha": arguments.alpha, "space": space, "timeout": arguments.timeout} | options
        return audit_spectrum(source, chosen or None, **options)

    if arguments.program is not None:
        codes[_COMMAND] = Command(arguments.program)
    if cases := _catalogue(arguments):
        return SeriesAudit("case", {name_of(case): audit(case) for case in cases})
    if arguments.file is None:
        return audit(arguments.problem)
    with DOUBLE:
        stated = problem_of(arguments.problem).omega.points(DOUBLE)
    spectra = read_spectra(arguments.file, stated)
    errors = spectra.errors
    if arguments.errors is not None:
        errors = read_errors(arguments.errors, stated if spectra.omega is None else spectra.omega)
    elif arguments.error_column is not None:
        errors = spectra.error_column(arguments.error_column)
    alphas = spectra.alphas if arguments.alphas is None else read_alphas(arguments.alphas)
    if alphas is None:
        return audit(arguments.problem, (spectra.columns[:, 0], errors), omega=spectra.omega)
    if arguments.alpha is not None or errors is not None:
        raise InputError(f"{arguments.file}: is a scan over α, which takes neither --alpha nor error bars")
    scan = spectra.by_alpha(alphas).items()
    return SeriesAudit(
        "alpha",
        {
            label: audit(arguments.problem, rho, omega=spectra.omega, alpha=alpha)
            for label, (alpha, rho) in scan
        },
    )


def _catalogue(arguments: argparse.Namespace) -> list[Path]:
    """The cases that PROBLEM stands for, if it is not one problem."""
    from refmem.audit.selection import select_cases
    from refmem.files.catalogue import Case
    from refmem.files.locations import expand, locate

    if arguments.problem is not None and expand(arguments.problem) == [locate(arguments.problem)]:
        return []
    if arguments.file is not None or not (arguments.backend or arguments.program):
        raise InputError(
            "PROBLEM: name one problem; a whole catalogue takes --command or --backend, and no --file"
        )
    if arguments.problem is None:
        return [case.folder for case in select_cases(kind="spectrum")]
    if cases := [path for path in expand(arguments.problem) if Case.read(path).kind == "spectrum"]:
        return cases
    raise InputError(f"{arguments.problem}: holds no spectra; `refmem golden generate` writes cases")


def _check(arguments: argparse.Namespace) -> None:
    from refmem.audit.digits import DOUBLE_DIGITS

    given = {key for key, value in vars(arguments).items() if value is not None}
    for option, needed in _GOES_WITH.items():
        if option in given and needed not in given:
            raise InputError(f"--{option.replace('_', '-')}: goes with --{needed}; give that too")
    if "digits" in given and not 1 <= arguments.digits <= DOUBLE_DIGITS:
        raise InputError(f"--digits: must be from 1 to {DOUBLE_DIGITS}, which is all that a double holds")
    if "functions" in given and arguments.functions < 1:
        raise InputError("--functions: must be at least 1")
