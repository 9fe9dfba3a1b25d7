"""Comparisons of double-precision answers with the proved ones, precision sweeps, and their reports."""
