"""refmem export"""

import argparse
from pathlib import Path

from refmem.errors import InputError
from refmem.files.catalogue import Case
from refmem.files.locations import expand, name_of

from .terminal import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases",
        nargs="*",
        metavar="CASE",
        help="a golden case, a problem file, a result folder or a folder of them "
        "(default: the golden spectra that the pytest plugin gives by default)",
    )
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="write DIR/CASE")


def run(arguments: argparse.Namespace) -> None:
    from refmem.audit.selection import select_cases
    from refmem.audit.truth import true_basis, true_spectrum
    from refmem.backends.export import check_exportable, export
    from refmem.files.problem_reader import load

    paths = expand(arguments.cases) if arguments.cases else [c.folder for c in select_cases(kind="spectrum")]
    targets = {Path(arguments.output, name_of(path)): path for path in paths}
    if len(targets) < len(paths):
        raise InputError("two cases have the same name; export them to different folders")
    for target in targets:
        check_exportable(target)
    for target, path in targets.items():
        data = None if (problem := load(path)).matrix else problem.data
        is_basis = (
            Case.read(path).kind == "basis" if path.is_dir() else data is not None and data.value is None
        )
        export((true_basis if is_basis else true_spectrum)(path), target)
        show(f"Wrote {target}")
