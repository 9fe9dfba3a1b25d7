"""Solvers find answers. Nothing trusts them, so they may use any trick."""


class Stalled(ArithmeticError):
    """A solver makes no progress at this precision."""
