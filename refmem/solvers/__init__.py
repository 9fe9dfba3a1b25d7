"""Solvers find answers. Nothing trusts them, so they may use any trick."""
