"""What the three rules of ALPS Maxent share.

For N data, ALPS solves at our α = N α′/2, where α′ is the number that it prints. Yet its probability has α′ itself:
ln P = α′S − χ²/2 − ½ Σ ln(1 + λ/α′), with S, χ² and λ those of the spectrum at α.
"""

from fractions import Fraction

from refmem.problem.lists import Numbers, Range
from refmem.problem.numbers import spell

from .base import Rule


class AlpsConventions(Rule):
    def default_grid(self) -> Numbers:
        """α′ from 0.01 to 20. ALPS divides the data by their NORM, which is the norm of its model."""
        norm, rows = self.problem.model.norm or Fraction(1), self.workspace.data_rows
        low, high = (f"{rows}*{end}/({spell(norm)})" for end in ("0.005", "10"))
        return Range(low, high, 60, "log")

    @property
    def evidence_scale(self) -> Fraction:
        return Fraction(2, self.workspace.data_rows)
