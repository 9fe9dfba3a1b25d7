"""Proofs: each function encloses an exact answer in balls, given any guess, or raises Unproved."""
