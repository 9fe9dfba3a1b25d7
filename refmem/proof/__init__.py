"""Proofs: each function encloses an exact answer in balls, given any guess, or raises Unproved.

Every hypothesis is checked as `require(a < b)`, which fails for NaN and for balls that overlap.
"""

import math


class Unproved(ArithmeticError):
    """The guess or the precision did not suffice; `missing_bits` says by how much, if that is known."""

    def __init__(self, reason: str, missing_bits: float = math.inf) -> None:
        super().__init__(reason, missing_bits)
        self.reason = reason
        self.missing_bits = missing_bits


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unproved(reason)
