"""Reading a result folder, and comparing each printed number with its ball."""

import hashlib
import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from flint import arb, ctx, fmpz

from .answers import KINDS, Answer
from .balls import Rejected, Undecided, require
from .problem import Problem, Table, check_keys, check_kind

ACCEPTED, REJECTED, UNCHECKED = 0, 1, 2

_DECIMAL = re.compile(r"(-?[0-9])(?:\.([0-9]+))?e(-?[0-9]+)")
_VANISHING = "0e-300"  # stands for any number below 1e-300
# In these arrays the digits count from the largest entry of each column. Elsewhere each number has its own.
_BY_COLUMN = (
    "omega log_ratio multipliers fit residuals basis data_basis last_zero kink_fit coefficients spread "
    "zeros data_zeros matsubara_basis"
)
_SEARCHED = ["other_roots", "searched"]  # what the classic rule's search saw, for which nothing is claimed
_DOUBLINGS = 5  # of the working precision
_MALFORMED = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, SyntaxError, RecursionError


class Unchecked(Exception):
    """The folder cannot be read, or has nothing to prove."""


def report(folders: Iterable[str | Path]) -> int:
    """Print a verdict on each folder, and return the exit status."""
    statuses = []
    for folder in folders:
        try:
            status, verdict = ACCEPTED, f"accepted: {check(lambda name: Path(folder, name).read_bytes())}"  # noqa: B023
        except Rejected as reason:
            status, verdict = REJECTED, f"REJECTED: {reason}"
        except (Unchecked, OSError) as reason:
            status, verdict = UNCHECKED, f"not checked: {reason}"
        line = "".join(char if char.isprintable() else "?" for char in f"{folder}: {verdict}")
        sys.stdout.flush()
        sys.stdout.buffer.write(f"{line}\n".encode())
        statuses.append(status)
    return REJECTED if REJECTED in statuses else max(statuses)


def check(read: Callable[[str], bytes]) -> str:
    """Say what is proved of the result whose files `read` gives, or raise Rejected or Unchecked."""
    try:
        manifest = json.loads(read("manifest.json"))
        # Decimals stay text until they become exact numbers.
        document = tomllib.loads(read("problem.toml").decode(), parse_float=str)
        if manifest["status"] not in ("proved", "local", "bounded"):
            raise Unchecked(f"its status is {manifest['status']}, so there is nothing to prove")
        if manifest["format"] != 2 or manifest["certificate"] is None:
            raise Unchecked("it has no certificate of format 2; `refmem golden generate FOLDER` adds one")
        if document.get("estimated"):
            raise Rejected("its problem is only an estimate of the user's")
        check_keys(document)
        certificate = json.loads(read("certificate.json"))
    except _MALFORMED as error:
        raise Unchecked(f"it cannot be read: {error!r}") from None
    try:
        check_kind(document, manifest["kind"])
        verdict = _check_numbers(read, manifest, document, certificate)
        hashes = {f"{name}.txt": entry["sha256"] for name, entry in manifest["arrays"].items()}
        hashes |= {"problem.toml": manifest["problem"]["sha256"], "certificate.json": manifest["certificate"]}
    except _MALFORMED as error:
        raise Rejected(f"its files do not fit each other: {error!r}") from None
    for name, digest in hashes.items():
        if hashlib.sha256(read(name).replace(b"\r\n", b"\n")).hexdigest() != digest:
            raise Rejected(f"{name} does not have the SHA-256 that the manifest gives")
    return verdict


def _check_numbers(read: Callable[[str], bytes], manifest: Table, document: Table, certificate: Table) -> str:
    """The working precision starts above that of the longest number, and rises while that may help."""
    longest = max(map(len, re.findall(r"[0-9]+", json.dumps(certificate))), default=0)
    bits = 4 * max(longest, document["digits"]) + 128
    for doubling in range(_DOUBLINGS + 1):
        try:
            with ctx.workprec(bits << doubling):
                answer = KINDS[manifest["kind"]](Problem(document, read), certificate)
                return _compare(read, manifest, answer, document)
        except Undecided as failure:
            reason = str(failure)
    raise Rejected(f"the certificate does not prove it: {reason}")


def _compare(read: Callable[[str], bytes], manifest: Table, answer: Answer, document: Table) -> str:
    digits, count = document["digits"], len(answer.values)
    is_classic = document.get("alpha", {}).get("rule") == "classic" and manifest["kind"] != "bounds"
    details = {key: manifest["details"][key] for key in manifest["details"].keys() - _SEARCHED * is_classic}
    _same("the status", manifest["status"], answer.status)
    _same("the number of digits", manifest["digits"], digits)
    _same("the list of arrays", sorted(manifest["arrays"]), sorted(answer.arrays))
    _same("the list of values", sorted(manifest["values"]), sorted(answer.values))
    for name, ball in answer.values.items():
        _compare_number(f"the value {name}", manifest["values"][name], ball, digits)
    for name, array in answer.arrays.items():
        is_matrix = bool(array) and isinstance(array[0], list)
        columns = array if is_matrix else [array]
        shape = [len(columns[0]), len(columns)][: 1 + is_matrix]
        rows = [line.split() for line in read(f"{name}.txt").decode().splitlines()]
        _same(f"the shape of {name}", manifest["arrays"][name]["shape"], shape)
        _same(f"the number of lines in {name}.txt", len(rows), shape[0])
        _same(f"the number of columns in {name}.txt", {*map(len, rows), len(columns)}, {len(columns)})
        for index, balls in enumerate(columns):
            _compare_column(name, index, [row[index] for row in rows], balls, digits)
            count += len(balls)
    _same("the table of details", details, answer.details)
    verdict = f"all {count:,} numbers of this {answer.status} {manifest['kind']} are right to {digits} digits"
    return verdict + ("; that no other root of the rule is likelier rests on a search" if is_classic else "")


def _same(what: str, stated: Any, true: Any) -> None:
    if stated != true:
        raise Rejected(f"{what} is {str(stated)[:200]}, but the problem gives {str(true)[:200]}")


def _compare_column(name: str, index: int, texts: list[str], balls: list[Any], digits: int) -> None:
    if name in _BY_COLUMN.split() and set(texts) - {_VANISHING, "-inf"}:
        # One entry has all the digits, and the others end at the same place.
        mantissas, places = zip(*(_split(text) for text in texts if text != "-inf"), strict=True)
        if len(set(places)) > 1 or max(map(abs, mantissas)) < 10 ** (digits - 1):
            raise Rejected(f"{name}.txt, column {index + 1} does not have {digits} digits")
        digits = 0
    for line, (text, ball) in enumerate(zip(texts, balls, strict=True), 1):
        where = f"{name}.txt, line {line}, column {index + 1}"
        if isinstance(ball, int) or abs(ball) == arb.pos_inf():
            _same(where, text, str(ball if isinstance(ball, int) else float(ball)))
        else:
            _compare_number(where, text, ball, digits)


def _split(text: str) -> tuple[fmpz, int]:
    """n and e, for the decimal n·10^e."""
    if not (match := _DECIMAL.fullmatch(text)):
        raise Rejected(f"{text[:40]!r} stands where the problem gives a finite number")
    first, rest, exponent = match.groups("")
    return fmpz(first + rest), int(exponent) - len(rest)


def _compare_number(where: str, text: str, ball: arb, digits: int) -> None:
    """The whole ball must be within one unit of the last digit, and must not rule out that it rounds to the text.

    Halves round away from zero, since the boundary is set a little below them.
    """
    mantissa, exponent = _split(text)
    if digits and text != _VANISHING and abs(mantissa) < 10 ** (digits - 1):
        raise Rejected(f"{where} does not have {digits} digits")
    units = ball / arb(10) ** exponent
    miss = abs(units) if mantissa == 0 else (units - mantissa) * (1 if mantissa > 0 else -1)
    is_wrong = miss > 1 if text == _VANISHING else abs(miss + arb.pi() / 10**9) > 0.5
    if is_wrong:
        raise Rejected(f"{where} is {text}, but the problem gives {ball.str(len(text) + 2)}")
    require(abs(miss) < 1, f"{where} is not enclosed closely enough")
