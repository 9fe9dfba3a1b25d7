"""Exact statements of problems. Nothing here solves anything."""
