"""refmem solve"""

import argparse

import refmem

from .common import add_proved_options, deliver, method_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)


def run(arguments: argparse.Namespace) -> None:
    deliver(arguments, lambda problem: refmem.solve(problem, **method_options(arguments)))
