"""A problem as arrays and operators in any arithmetic: its kernel, its entropy and its dual."""
