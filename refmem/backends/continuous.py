"""Codes for a continuous basis. Each maps `Nodes` to the singular values, and the functions of ω as columns."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from refmem.arithmetic import Array

from . import Backend


@dataclass(frozen=True)
class Nodes:
    """What an SVD backend is given for a continuous basis.

    It returns the singular values down to `floor` times the largest, and its functions at `omega`, orthonormal in
    L² on the `window`. A code that needs a matrix may take `kernel`, which includes the `scale`. The quadrature
    weights of its rows are `x_weights`, and those of its columns are `weights`.
    """

    type: str
    beta: float | None
    scale: float
    window: tuple[float, float]
    times: tuple[float, float]
    floor: float
    omega: Array
    weights: Array
    x: Array
    x_weights: Array
    kernel: Array


def on_nodes(decompose: Backend, nodes: Nodes) -> tuple[Array, Array]:
    """A matrix's SVD, with the quadrature's weights."""
    roots = np.sqrt(nodes.weights)
    _, values, functions = decompose(np.sqrt(nodes.x_weights)[:, None] * nodes.kernel * roots)
    return values, functions.T / roots[:, None]


def _standard(nodes: Nodes) -> tuple[float, float, bool]:
    """β, ω_max, and whether the kernel is the regularised Bose kernel."""
    if not isinstance(nodes, Nodes):
        raise ValueError("it gives continuous bases only; set continuous = true under [omega] and [data]")
    if nodes.type not in ("fermionic", "bosonic-full") or nodes.beta is None:
        raise ValueError('it has the "fermionic" and "bosonic-full" kernels only')
    if sum(nodes.window) or nodes.times != (0, nodes.beta):
        raise ValueError("it needs ω from −ω_max to ω_max, and x from 0 to β")
    return nodes.beta, nodes.window[1], nodes.type == "bosonic-full"


def sparse_ir(nodes: Nodes) -> tuple[Array, Array]:
    """Version 1 or 2, with the floor as its `eps`."""
    (beta, highest, is_bose), package = _standard(nodes), import_module("sparse_ir")
    kernel = (package.RegularizedBoseKernel if is_bose else package.LogisticKernel)(beta * highest)
    basis = package.FiniteTempBasis("B" if is_bose else "F", beta, highest, nodes.floor, kernel=kernel)
    return basis.s * abs(nodes.scale), basis.v(nodes.omega).T


def irbasis(nodes: Nodes) -> tuple[Array, Array]:
    """Its tables are in y = ω/ω_max and 2τ/β − 1, for Λ = 10, 100, …, and its Bose kernel has y in place of ω."""
    beta, highest, is_bose = _standard(nodes)
    basis = import_module("irbasis").load("B" if is_bose else "F", float(f"{beta * highest:.12g}"))
    values = np.array([basis.sl(index) for index in range(basis.dim())])
    functions = np.array([basis.vly(index, nodes.omega / highest) for index in range(basis.dim())])
    return values * np.sqrt(beta * highest / 2) * highest**is_bose * abs(nodes.scale), functions.T / np.sqrt(
        highest
    )
