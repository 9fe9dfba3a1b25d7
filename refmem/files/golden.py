"""Computing result folders again from their problems: to write them, or to verify them.

Workers get the text of a problem and return the bytes of a folder, so they need no shared disk.
"""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from refmem import progress
from refmem.arithmetic.base import PRECISION_LOCK
from refmem.checker.balls import Rejected
from refmem.checker.folder import Unchecked, check
from refmem.errors import InputError, NoAnswer, RefmemError, check_choice
from refmem.methods.basis import svd
from refmem.methods.bounds import bounds
from refmem.methods.matrix import solve_matrix
from refmem.methods.models import compare_models
from refmem.methods.scan import scan
from refmem.methods.spectrum import solve
from refmem.problem.problem import Problem
from refmem.results.result import Result

from .disk import CERTIFICATE, MANIFEST, PathLike, write_folder
from .locations import expand, name_of
from .manifest import (
    NewerFormat,
    check_replaceable,
    parse_manifest,
    read_manifest,
    strays,
)
from .problem_reader import load, parse_problem
from .problem_writer import problem_text
from .results import load_result, read_files, render

_ONLY_REPRODUCED = {
    "assumed": "it rests on an assumption, which its notes give",
    "estimated": "it comes from the table of the user's function, so its digits stay estimated",
    "sampled": "a sampled result is not provable, and was run again from its seed",
}
Cases = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Verdict:
    """The outcome for one result. The message of a failure names the first difference."""

    name: str
    ok: bool
    message: str

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class _Task:
    name: str
    kind: str
    problem: str
    arithmetic: str
    tolerance: Any = None  # of a comparison of models, which its problem does not hold
    stored: dict[str, bytes] | None = None  # the files to verify


def _task(path: Path, problem: Problem, arithmetic: str) -> _Task:
    if not path.is_dir():
        return _Task(name_of(path), _kind(problem), problem_text(problem), arithmetic)
    manifest = read_manifest(path)
    check_choice(manifest["kind"], _METHODS, f"{path / MANIFEST}: kind")
    return _Task(
        name_of(path),
        manifest["kind"],
        problem_text(problem),
        arithmetic,
        manifest["details"].get("tolerance"),
    )


def _kind(problem: Problem) -> str:
    """What a problem file asks for."""
    if problem.matrix is not None:
        return "matrix"
    if problem.models:
        return "models"
    if problem.observables and problem.data is not None and not (problem.alpha and problem.alpha.is_chosen):
        return "bounds"
    if problem.alpha is None:
        return "spectrum" if problem.data is None else "basis"
    return "scan" if problem.alpha.value is None and problem.alpha.rule is None else "spectrum"


def _compute(task: _Task) -> dict[str, bytes] | RefmemError:
    """An error is returned, so that the other cases go on."""
    progress.report(task.name)
    options: dict[str, Any] = {}
    if task.kind != "sample":
        options = {"arithmetic": task.arithmetic, "certify": task.stored is None}
    if task.kind == "models" and task.tolerance is not None:
        options["tolerance"] = task.tolerance
    try:
        result = _METHODS[task.kind](parse_problem(task.problem, task.name), **options)
        return render(result if task.stored is None else replace(result, certificate=None))
    except RefmemError as error:
        return error


def _sample(problem: Problem) -> Result:
    from refmem.sampling.average import sample  # it needs numba

    return sample(problem)


_METHODS: dict[str, Callable[..., Result]] = {
    "basis": svd,
    "spectrum": solve,
    "scan": scan,
    "models": compare_models,
    "bounds": bounds,
    "matrix": solve_matrix,
    "sample": _sample,
}


def generate(
    cases: Cases = (),
    output: PathLike | None = None,
    *,
    arithmetic: str = "flint",
    executor: Executor | None = None,
) -> list[Path]:
    """Compute cases or problem files into `output`/name; by default all golden cases.

    Without `output`, the result folders that are named are written again in their places.
    """
    return list(each_generated(cases, output, arithmetic, executor))


def each_generated(
    cases: Cases, output: PathLike | None, arithmetic: str, executor: Executor | None
) -> Iterator[Path]:
    named = [cases] if isinstance(cases, str | os.PathLike) else list(cases)
    if output is None and not named:
        raise InputError(
            "generate: say where to write with -o DIR, or name the cases to write again in their places"
        )
    paths = expand(named)
    targets = paths if output is None else [Path(output, name_of(path)) for path in paths]
    for path, target in zip(paths, targets, strict=True):
        if output is None and not path.is_dir():
            raise InputError(f"{path}: a problem file has no folder of its own; say where with -o DIR")
        check_replaceable(target)
    target, count = Counter(targets).most_common(1)[0]
    if count > 1:
        raise InputError(f"{target}: {count} cases have this name; rename one, or generate them apart")
    tasks = [_task(path, load(path), arithmetic) for path in paths]
    for task, target, files in zip(
        tasks, targets, (executor.map if executor else map)(_compute, tasks), strict=True
    ):
        if isinstance(files, RefmemError):
            raise (InputError if isinstance(files, InputError) else NoAnswer)(f"{task.name}: {files}")
        write_folder(target, files, check_replaceable)
        yield target


def verify(
    cases: Cases = (), *, arithmetic: str = "flint", executor: Executor | None = None
) -> list[Verdict]:
    """Check each result's files, solve its problem again, and have the checker prove its numbers.

    Without `cases`, all golden cases are verified. It returns a verdict for each, with a `name`, `ok` and a
    `message`.
    """
    return list(each_verdict(cases, arithmetic, executor))


def each_verdict(cases: Cases, arithmetic: str, executor: Executor | None) -> Iterator[Verdict]:
    read = [_read(folder, arithmetic) for folder in expand(cases)]
    verdicts = (executor.map if executor else map)(_judge, [task for task in read if isinstance(task, _Task)])
    return (task if isinstance(task, Verdict) else next(verdicts) for task in read)


def _read(folder: Path, arithmetic: str) -> _Task | Verdict:
    if not folder.is_dir():
        raise InputError(f"{folder}: is a file; name the folder of a result, or a golden case")
    try:
        manifest = read_manifest(folder)
        if extra := strays(folder, manifest):
            raise InputError(f"{folder / extra[0]}: is a stray file, which the manifest does not list")
        task = _task(folder, load_result(folder).problem, arithmetic)
        return replace(task, stored=read_files(folder, manifest) | {MANIFEST: json.dumps(manifest).encode()})
    except NewerFormat:
        raise
    except InputError as error:
        return Verdict(name_of(folder), False, str(error))


def _judge(task: _Task) -> Verdict:
    assert task.stored is not None
    files = _compute(task)
    if isinstance(files, RefmemError):
        return Verdict(task.name, False, f"its problem gives no result: {files}")
    difference, status = next(_differences(task.stored, files), None), json.loads(files[MANIFEST])["status"]
    if difference is not None:
        remark = "; a sampled result is not provable, and repeats only with the same libraries and processor"
        return Verdict(task.name, False, difference + remark * (status == "sampled"))
    if CERTIFICATE not in task.stored:
        reason = _ONLY_REPRODUCED.get(
            status, "it has no certificate, which `refmem golden generate` would add"
        )
        return Verdict(task.name, True, f"only reproduced: {reason}")
    try:
        with PRECISION_LOCK:
            return Verdict(task.name, True, f"checked, and reproduced: {check(task.stored.__getitem__)}")
    except (Rejected, Unchecked) as fault:
        return Verdict(task.name, False, f"the checker rejects it: {fault}")


def _differences(old_files: dict[str, bytes], files: dict[str, bytes]) -> Iterator[str]:
    """The wording of notes, the library versions and the layout of problem.toml are free."""
    stored, fresh = (parse_manifest(folder[MANIFEST], MANIFEST) for folder in (old_files, files))

    def differ(where: str, old: Any, new: Any) -> Iterator[str]:
        if old != new:
            old, new = ("nothing" if value is None else value for value in (old, new))
            yield f"{where}: holds {old}, but the problem gives {new}"

    for key in ("status", "digits"):
        yield from differ(f"{MANIFEST}, {key}", stored[key], fresh[key])
    yield from differ(f"{MANIFEST}, arrays", sorted(stored["arrays"]), sorted(fresh["arrays"]))
    for name, entry in fresh["arrays"].items():
        file = f"{name}.txt"
        yield from differ(f"{file}, shape", stored["arrays"][name]["shape"], entry["shape"])
        if stored["arrays"][name]["sha256"] != entry["sha256"]:
            rows = zip_longest(old_files[file].splitlines(), files[file].splitlines(), fillvalue=b"")
            for line, (old, new) in enumerate(rows, 1):
                for column, pair in enumerate(zip(old.split(), new.split(), strict=False), 1):
                    texts = (cell.decode(errors="replace") for cell in pair)
                    yield from differ(f"{file}, line {line}, column {column}", *texts)
            yield f"{file}: has the right numbers, but not the spaces and line ends that refmem writes"
    for group in ("values", "details", "problem"):
        for key in {**fresh[group], **stored[group]}:
            # A folder from an earlier release may lack a detail.
            if key != "sha256" and (group != "details" or key in stored[group]):
                yield from differ(f"{MANIFEST}, {group}.{key}", stored[group].get(key), fresh[group].get(key))
