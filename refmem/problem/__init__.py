"""The discrete problem, in exact numbers, and the formulas that evaluate it in any arithmetic."""
