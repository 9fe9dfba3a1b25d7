"""refmem solve"""

import argparse

import refmem

from .common import add_jobs, add_proved_options, deliver, pool


def configure(parser: argparse.ArgumentParser) -> None:
    add_proved_options(parser)
    add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    with pool(arguments.jobs) as executor:
        deliver(arguments, lambda p: refmem.solve(p, arithmetic=arguments.arithmetic, executor=executor))
