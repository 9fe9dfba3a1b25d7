"""Computing result folders again from their problems: to write them, or to verify them.

Workers get the text of a problem and return the bytes of a folder, so they need no shared disk.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import refmem
from refmem import progress
from refmem.errors import InputError, RefmemError, check_choice
from refmem.problem.problem import Problem

from .catalogue import expand, name_of
from .disk import MANIFEST, PathLike, write_folder
from .manifest import (
    Manifest,
    NewerFormat,
    check_replaceable,
    parse_manifest,
    read_manifest,
    strays,
)
from .problem_reader import load, parse_problem
from .problem_writer import problem_text
from .results import load_result, render

_FUNCTIONS = {
    "basis": "svd",
    "spectrum": "solve",
    "scan": "scan",
    "models": "compare_models",
    "sample": "sample",
}
_CONFIRMED = {
    "estimated": "reproduced from the table of the user's function; its digits stay estimated",
    "sampled": "reproduced from its seed; a sampled result is not provable",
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


def _task(path: Path, problem: Problem, arithmetic: str) -> _Task:
    if not path.is_dir():
        return _Task(name_of(path), _kind(problem), problem_text(problem), arithmetic)
    manifest = read_manifest(path)
    check_choice(manifest["kind"], _FUNCTIONS, f"{path / MANIFEST}: kind")
    return _Task(
        name_of(path),
        manifest["kind"],
        problem_text(problem),
        arithmetic,
        manifest["details"].get("tolerance"),
    )


def _kind(problem: Problem) -> str:
    """What a problem file asks for."""
    if problem.models:
        return "models"
    if problem.alpha is None:
        return "spectrum" if problem.data is None else "basis"
    return "scan" if problem.alpha.value is None and problem.alpha.rule is None else "spectrum"


def _compute(task: _Task) -> dict[str, bytes] | RefmemError:
    """An error is returned, so that the other cases go on."""
    progress.report(task.name)
    options: dict[str, Any] = {} if task.kind == "sample" else {"arithmetic": task.arithmetic}
    if task.kind == "models" and task.tolerance is not None:
        options["tolerance"] = task.tolerance
    try:
        problem = parse_problem(task.problem, task.name)
        return render(getattr(refmem, _FUNCTIONS[task.kind])(problem, **options))
    except RefmemError as error:
        return error


def _computed(tasks: list[_Task], executor: Executor | None) -> Iterator[dict[str, bytes] | RefmemError]:
    return map(_compute, tasks) if executor is None else executor.map(_compute, tasks)


def generate(
    cases: Cases = (),
    output: PathLike | None = None,
    *,
    arithmetic: str = "flint",
    executor: Executor | None = None,
) -> list[Path]:
    """Compute cases or problem files (by default all golden cases), into `output`/name or in their places."""
    return list(each_generated(cases, output, arithmetic, executor))


def each_generated(
    cases: Cases, output: PathLike | None, arithmetic: str, executor: Executor | None
) -> Iterator[Path]:
    paths = expand(cases)
    targets = paths if output is None else [Path(output, name_of(path)) for path in paths]
    for path, target in zip(paths, targets, strict=True):
        if output is None and not path.is_dir():
            raise InputError(f"{path}: a problem file has no folder of its own; say where with -o DIR")
        check_replaceable(target)
    target, count = Counter(targets).most_common(1)[0]
    if count > 1:
        raise InputError(f"{target}: {count} cases have this name; rename one, or generate them apart")
    tasks = [_task(path, load(path), arithmetic) for path in paths]
    for task, target, files in zip(tasks, targets, _computed(tasks, executor), strict=True):
        if isinstance(files, RefmemError):
            raise (InputError if isinstance(files, InputError) else refmem.NoAnswer)(f"{task.name}: {files}")
        write_folder(target, files, check_replaceable)
        yield target


def verify(
    cases: Cases = (), *, arithmetic: str = "flint", executor: Executor | None = None
) -> list[Verdict]:
    """Check each result's files, compute it again from its problem, and compare every digit."""
    return list(each_verdict(cases, arithmetic, executor))


def each_verdict(cases: Cases, arithmetic: str, executor: Executor | None) -> Iterator[Verdict]:
    folders = expand(cases)
    checked = [_check_files(folder, arithmetic) for folder in folders]
    fresh = _computed([task for task in checked if isinstance(task, _Task)], executor)
    for folder, task in zip(folders, checked, strict=True):
        yield task if isinstance(task, Verdict) else _compare(folder, next(fresh))


def _check_files(folder: Path, arithmetic: str) -> _Task | Verdict:
    if not folder.is_dir():
        raise InputError(f"{folder}: is a file; name the folder of a result, or a golden case")
    try:
        if extra := strays(folder, read_manifest(folder)):
            raise InputError(f"{folder / extra[0]}: is a stray file, which the manifest does not list")
        return _task(folder, load_result(folder).problem, arithmetic)
    except NewerFormat:
        raise
    except InputError as error:
        return Verdict(name_of(folder), False, str(error))


def _compare(folder: Path, files: dict[str, bytes] | RefmemError) -> Verdict:
    if isinstance(files, RefmemError):
        return Verdict(name_of(folder), False, f"its problem gives no result: {files}")
    stored, fresh = read_manifest(folder), parse_manifest(files[MANIFEST], MANIFEST)
    status = fresh["status"]
    difference = next(_differences(folder, stored, fresh, files), None)
    if difference is None:
        label = "" if status == "proved" else f" (status {status})"
        message = _CONFIRMED.get(status, f"proved again to {fresh['digits']} digits{label}")
        return Verdict(name_of(folder), True, message)
    if status == "sampled":
        difference += (
            "; a sampled result is not provable, and repeats only with the same libraries and processor"
        )
    return Verdict(name_of(folder), False, difference)


def _differences(folder: Path, stored: Manifest, fresh: Manifest, files: dict[str, bytes]) -> Iterator[str]:
    """The wording of notes, the library versions and the layout of problem.toml are free."""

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
            rows = zip_longest(
                (folder / file).read_bytes().splitlines(), files[file].splitlines(), fillvalue=b""
            )
            for line, (old, new) in enumerate(rows, 1):
                for column, pair in enumerate(zip(old.split(), new.split(), strict=False), 1):
                    texts = (cell.decode(errors="replace") for cell in pair)
                    yield from differ(f"{file}, line {line}, column {column}", *texts)
            yield f"{file}: has the right numbers, but not the spaces and line ends that refmem writes"
    for group in ("values", "details", "problem"):
        for key in {**fresh[group], **stored[group]}:
            if key != "sha256":
                yield from differ(f"{MANIFEST}, {group}.{key}", stored[group].get(key), fresh[group].get(key))
