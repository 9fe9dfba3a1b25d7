"""A program in any language as a backend. It runs in a fresh folder of exported inputs, and writes rho.txt there."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from refmem.arithmetic import Array
from refmem.errors import InputError
from refmem.files.disk import PathLike
from refmem.results.spectrum import SpectrumResult

from . import TIMEOUT, Crashed, Unusable
from .answer_files import read_spectra
from .apart import STDERR, own_session, wait
from .export import FILES, input_files

_ANSWER = "rho.txt"


class Command:
    """A line that is split into words as a shell would, but with nothing expanded; or the words themselves.

    The program runs elsewhere, so a word that names a file here is given its full path.
    """

    def __init__(self, line: PathLike | Iterable[PathLike]) -> None:
        try:
            given = (
                shlex.split(line)
                if isinstance(line, str)
                else [line]
                if isinstance(line, os.PathLike)
                else line
            )
            program, *words = (os.fspath(word) for word in given)
        except (ValueError, TypeError):
            raise InputError('command: expected "PROGRAM ARGS", with each quote closed') from None
        if (path := shutil.which(program)) is None:
            hint = (
                f"write ./{program}"
                if os.path.isfile(program) and os.sep not in program
                else "check its path"
            )
            raise InputError(
                f"command: {program} is not a program that can be run; {hint}, and that it is executable"
            )
        self.words = [os.path.abspath(path)]
        self.words += [os.path.abspath(w) if os.path.isfile(w) and w not in FILES else w for w in words]

    def answer(self, truth: SpectrumResult, timeout: float | None = None) -> Array:
        """The program gets the inputs of this result, and nothing of its answer."""
        with tempfile.TemporaryDirectory(prefix="refmem-") as folder:
            for name, content in input_files(truth).items():
                Path(folder, name).write_bytes(content)
            try:
                with own_session(self.words, cwd=folder, stdin=subprocess.DEVNULL, stdout=STDERR) as process:
                    wait(process, timeout or TIMEOUT)
            except OSError as error:
                raise InputError(f"command: cannot run {self.words[0]}: {error.strerror}") from None
            if not (path := Path(folder, _ANSWER)).exists():
                raise Crashed(f"ended without writing {_ANSWER} into the folder in which it ran")
            try:
                return read_spectra(path, truth.omega.float64).on_stated_grid()
            except InputError as error:
                raise Unusable(
                    f"wrote a table that cannot be read: {str(error).replace(folder + os.sep, '')}"
                ) from None
