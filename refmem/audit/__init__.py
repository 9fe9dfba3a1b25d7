"""Measurements of double-precision answers against the proved ones: errors, their causes, and sweeps."""
