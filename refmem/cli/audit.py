"""refmem audit svd | spectrum"""

import argparse

from refmem.backends import BUILT_IN
from refmem.errors import InputError

from .common import add_problem
from .findings import add_findings, check_targets, present
from .terminal import complain

_FILE = "file"
_GOES_WITH = {"values": "file", "errors": "file", "functions": "digits", "size": "space"}


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    svd = kinds.add_parser("svd", help="where double-precision SVDs lose the basis")
    spectrum = kinds.add_parser("spectrum", help="how far spectra are from the optimum, and why")
    files = {
        "svd": "a table with a row for each ω and a column for each function, or a result folder",
        "spectrum": "a table with the columns ρ, or ω ρ, or ω ρ error; or a result folder",
    }
    for kind, command in (("svd", svd), ("spectrum", spectrum)):
        add_problem(command)
        command.add_argument(
            "--backend",
            action="append",
            metavar="NAME",
            help=f"{', '.join(BUILT_IN[kind])} (the default is all), or module:function; may be repeated",
        )
        command.add_argument("--file", metavar="FILE", help=f"a code's answer: {files[kind]}")
        command.add_argument(
            "--digits", type=int, metavar="N", help="exit with 1 unless all have N correct digits"
        )
        add_findings(command)
    svd.add_argument("--values", metavar="FILE", help="the singular values that go with --file")
    svd.add_argument("--functions", type=int, metavar="K", help="hold only the first K functions to --digits")
    spectrum.add_argument("--errors", metavar="FILE", help="the standard errors that go with --file")
    spectrum.add_argument(
        "--sampling-limit",
        action="store_true",
        help="compare with what the problem's [sampling] tends to for many delta functions",
    )
    spectrum.add_argument("--space", choices=("svd", "fourier"), help="the space that the code searches")
    spectrum.add_argument("--size", type=int, metavar="N", help="its number of functions")


def run(arguments: argparse.Namespace) -> int:
    from refmem.backends.running import named

    _check(arguments)
    check_targets(arguments)
    codes = named(arguments.kind, arguments.backend or ())
    short = (_audit_svd if arguments.kind == "svd" else _audit_spectrum)(arguments, codes)
    if short:
        complain(f"short of {arguments.digits} digits: {', '.join(short)}")
    return int(bool(short))


def _audit_svd(arguments: argparse.Namespace, codes: dict[str, object]) -> list[str]:
    from refmem.audit.truth import truth_of
    from refmem.backends.answer_files import read_basis
    from refmem.report.basis import audit_svd

    truth = truth_of(arguments.problem, "basis")
    if arguments.file is not None:
        codes[_FILE] = read_basis(arguments.file, truth.omega.float64, arguments.values)
    audit = audit_svd(truth, codes or None)
    present(audit, arguments)
    return audit.short_of(arguments.digits, arguments.functions) if arguments.digits else []


def _audit_spectrum(arguments: argparse.Namespace, codes: dict[str, object]) -> list[str]:
    from refmem.audit.truth import truth_of
    from refmem.backends.answer_files import read_spectrum
    from refmem.files.problem_reader import load
    from refmem.problem.settings import Search
    from refmem.report.spectrum import audit_spectrum
    from refmem.sampling.exact import sampling_limit

    space = arguments.space and Search(arguments.space, arguments.size)
    source = sampling_limit(load(arguments.problem)) if arguments.sampling_limit else arguments.problem
    truth = truth_of(source, "spectrum")
    if arguments.file is not None:
        codes[_FILE] = read_spectrum(arguments.file, truth.omega.float64, arguments.errors)
    audit = audit_spectrum(truth, codes or None, space=space)
    present(audit, arguments)
    return audit.short_of(arguments.digits) if arguments.digits else []


def _check(arguments: argparse.Namespace) -> None:
    from refmem.audit.digits import DOUBLE_DIGITS

    given = {key for key, value in vars(arguments).items() if value is not None}
    for option, needed in _GOES_WITH.items():
        if option in given and needed not in given:
            raise InputError(f"--{option}: goes with --{needed}; give that too")
    if "digits" in given and not 1 <= arguments.digits <= DOUBLE_DIGITS:
        raise InputError(f"--digits: must be from 1 to {DOUBLE_DIGITS}, which is all that a double holds")
    if "functions" in given and arguments.functions < 1:
        raise InputError("--functions: must be at least 1")
