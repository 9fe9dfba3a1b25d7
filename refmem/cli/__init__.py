"""The `refmem` command.

Each command is a module with `configure(parser)` and `run(arguments)`, which may return an exit status. Only
the chosen one is imported, so that `--help` waits for nothing.
"""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from refmem import __version__
from refmem.errors import InputError, NoAnswer, RefmemError

from .terminal import complain, progress_line

# The command, which is also its module, and its line of help.
COMMANDS = {
    "init": "write a commented problem file for a data file",
    "svd": "the kernel's singular values and basis functions, proved",
    "solve": "the maximum-entropy spectrum, proved",
    "element": "write one element of a matrix problem as an ordinary problem",
    "scan": "the spectrum for each α of a grid, proved",
    "models": "the spectrum under several default models, and where it stays put",
    "bounds": "the range of each observable over all spectra that fit the data, proved",
    "audit": "compare double-precision codes with the proved basis or spectrum",
    "sweep": "how many bits a problem needs, and how its basis moves with ω_min",
    "export": "write cases as doubles, kernel matrix included, for codes in other languages",
    "sample": "the average spectrum of N delta functions, by Monte Carlo",
    "check": "prove a result's digits again from its certificate, with code that shares nothing with the rest",
    "golden": "list, generate or verify golden files",
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as shells report these signals


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="refmem",
        description="Maximum-entropy spectra and bases with every printed digit proved.",
        epilog="Exit status: 0 done, 1 a check failed, 2 bad input, 3 no answer, or none proved.",
    )
    parser.add_argument("--version", action="version", version=f"refmem {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == chosen:
            module = import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:
        atexit.register(gc.freeze)  # a last search for garbage would take a tenth of a short run
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # Windows would write a pipe or a file in a code page that has no Greek letters.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        arguments = _parser(words[0] if words else None).parse_args(words)
        with progress_line():
            status = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except RefmemError as error:
        complain(str(error))
        return error.exit_status
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
    except MemoryError:
        complain("out of memory; use fewer grid points, data or digits")
        return NoAnswer.exit_status
    except BrokenPipeError:
        # Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        complain(str(error))
        return InputError.exit_status
    except Exception as error:
        if os.environ.get("REFMEM_TRACEBACK"):
            raise
        complain(f"internal error, {error!r}; please report it, with the output under REFMEM_TRACEBACK=1")
        return NoAnswer.exit_status
