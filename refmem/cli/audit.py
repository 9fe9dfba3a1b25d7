"""refmem audit svd | spectrum"""

import argparse
from typing import Any

import refmem
from refmem.backends import BUILT_IN
from refmem.errors import InputError

from .common import add_problem
from .findings import add_findings, check_targets, present
from .terminal import complain

_FILE = "file"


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
    from refmem.audit import handed_in
    from refmem.audit.running import named
    from refmem.audit.truth import truth_of

    _check(arguments)
    check_targets(arguments)
    is_svd = arguments.kind == "svd"
    codes = named(arguments.kind, arguments.backend or ())
    options: dict[str, Any] = {}
    if not is_svd and arguments.space:
        options["space"] = refmem.Search(arguments.space, arguments.size)
    source = arguments.problem
    if not is_svd and arguments.sampling_limit:
        source = refmem.sampling_limit(refmem.load(source))
    truth = truth_of(source, "basis" if is_svd else "spectrum")
    if arguments.file is not None and is_svd:
        codes[_FILE] = handed_in.read_basis(arguments.file, truth.omega.float64, arguments.values)
    elif arguments.file is not None:
        codes[_FILE] = handed_in.read_spectrum(arguments.file, truth.omega.float64, arguments.errors)
    audit = (refmem.audit_svd if is_svd else refmem.audit_spectrum)(truth, codes or None, **options)
    present(audit, arguments)
    if arguments.digits is None:
        return 0
    short = (
        audit.short_of(arguments.digits, arguments.functions) if is_svd else audit.short_of(arguments.digits)
    )
    if short:
        complain(f"short of {arguments.digits} digits: {', '.join(short)}")
    return int(bool(short))


def _check(arguments: argparse.Namespace) -> None:
    from refmem.audit.findings import DOUBLE_DIGITS

    given = {key for key, value in vars(arguments).items() if value is not None}
    for option, needed in (
        ("values", "file"),
        ("errors", "file"),
        ("functions", "digits"),
        ("size", "space"),
    ):
        if option in given and needed not in given:
            raise InputError(f"--{option}: goes with --{needed}; give that too")
    if "digits" in given and not 1 <= arguments.digits <= DOUBLE_DIGITS:
        raise InputError(f"--digits: must be from 1 to {DOUBLE_DIGITS}, which is all that a double holds")
    if "functions" in given and arguments.functions < 1:
        raise InputError("--functions: must be at least 1")
