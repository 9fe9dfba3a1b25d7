"""Balls cut into limbs of 21 bits, so that BLAS multiplies long numbers exactly."""
