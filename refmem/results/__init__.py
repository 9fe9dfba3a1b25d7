"""What the methods return: a class for each kind of result, one in each file."""

from refmem.registry import classes_in

from .result import Result

RESULTS: dict[str, type[Result]] = classes_in(__name__, "kind")
