"""The proved answers: find, prove, raise the precision, repeat."""
