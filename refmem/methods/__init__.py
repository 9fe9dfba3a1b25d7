"""solve, svd, scan and compare_models: find an answer, prove it, and raise the precision until the proof holds."""
