"""What the words above a column say about it."""

import re
from collections.abc import Sequence

AXES = ("x", "n")
VALUES = ("value", "re", "im")
ERRORS = ("error", "re_error", "im_error")
NAMES = (*AXES, *VALUES, *ERRORS)

_FUNCTION = r"(?:g|gf|c|chi|χ|corr|correlator|green|y)(?:[_(\[]?(?:t|tau|τ|i?w_?n?|i?ω_?n?)[)\]]?)?"
_AXIS = re.compile(
    r"x|t|taus?|τ|(?:imag[a-z]*[ _-]?)?times?|i?(?:w|ω|omega|nu)_?n?|freq(?:uency|uencies)?", re.I
)
_VALUE = re.compile(rf"{_FUNCTION}|values?|mean|avg|average|data", re.I)
_ERROR = re.compile(rf"err|std|uncert|^d_?(?:{_FUNCTION}$|re|im)", re.I)
_VARIANCE = re.compile(r"(?<![a-z])var(?:iance)?(?![a-z])", re.I)
_PART = re.compile(
    rf"(?:^d?|[^a-z]|err(?:or)?)(re|im)(?:al|ag(?:inary)?)?(?:$|[^a-z]|{_FUNCTION}\b|sig|err)", re.I
)


def meaning(heading: str) -> str | None:
    """One of NAMES, "variance", or None for a heading that settles nothing."""
    heading = heading[:40]
    if heading in NAMES:
        return heading
    part = match[1].lower() if (match := _PART.search(heading)) else None
    if _VARIANCE.search(heading):
        return "variance"
    if _ERROR.search(heading):
        return f"{part}_error" if part else "error"
    return "x" if _AXIS.fullmatch(heading) else "value" if _VALUE.fullmatch(heading) else part


def layout_from(headings: Sequence[str]) -> list[str] | None:
    """The columns, if no two headings mean the same, and all are understood or else the rest are not needed."""
    names = [name if (name := meaning(heading)) in NAMES else "-" for heading in headings]
    if names[-4:] == ["re", "error", "im", "error"]:
        names[-4:] = ["re", "re_error", "im", "im_error"]
    known = [str(name) for name in names if name != "-"]
    is_complete = all(set(known) & set(kind) for kind in (AXES, VALUES, ERRORS))
    if not known or len(set(known)) < len(known) or (len(known) < len(names) and not is_complete):
        return None
    return ["-" if name == "n" and "x" in names else str(name) for name in names]
