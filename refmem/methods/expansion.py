"""The singular value expansion of a kernel that is continuous along both axes: the IR basis."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from flint import arb

from refmem import limits
from refmem.arithmetic import Arithmetic, Array, Balls
from refmem.arithmetic.ball import each, upper_bound
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.decimals import DOUBLE_DIGITS, GUARD_BITS, Enclosure, target_bits
from refmem.errors import GaveUp, InputError
from refmem.numerics.integral_kernel import IntegralKernel, terms_of
from refmem.problem.lists import evaluate
from refmem.problem.numbers import CHECK_BITS, combine, compare, value_of
from refmem.problem.problem import Problem
from refmem.progress import report
from refmem.proof import Unproved, require
from refmem.proof.eigen import enclose_eigenpairs
from refmem.proof.expansion import Expansion, enclose_expansion, sign_changes, strip_bound
from refmem.proof.quadrature import gauss_error
from refmem.results.basis import BasisResult
from refmem.results.table import Table
from refmem.solvers.lanczos import leading_vectors
from refmem.solvers.zeros import sharpen_zeros

from .certificate import Certificate
from .precision import require_digits, until_proved

_BELOW_CUT = (
    4096  # eigenvalues are found down to this factor below the cut, so that the trace bounds the rest
)
_SPARE_BITS = 6
_ROUNDING_BITS = 32
_WIDE_BITS = 12
_MOST_ATTEMPTS = 5
_ZERO_DIGITS = 3  # further digits of the zeros in a certificate
_VALUE_DIGITS = 20  # of the eigenvalues there


class Expander:
    """Chooses the number of nodes, finds the expansion on them, and has it proved."""

    def __init__(self, problem: Problem, finder: Callable[[int], Arithmetic]) -> None:
        check_expansion(problem)
        self.problem, self.finder, self._attempts = problem, finder, 0
        self._zero_digits = max(problem.digits, DOUBLE_DIGITS) + _ZERO_DIGITS
        with Balls(CHECK_BITS) as balls:
            kernel = IntegralKernel(problem, balls)
            _check_kernel(problem, kernel)
            self.strip = strip_bound(kernel)
            if not self.strip[1].is_finite():
                raise InputError(
                    f'kernel.type: the "{kernel.kernel.type}" kernel cannot be bounded off the real axis so near its '
                    'pole; move omega.min away from it, or use the "bosonic" kernel'
                )
            # The largest eigenvalue is at least this, which says how far the bound on the strip is above it.
            largest = upper_bound(np.diagonal(kernel.gram_blocks(*kernel.rule(16))[0]))
            self._excess = max(magnitude(self.strip[1] * kernel.length / largest), 0)
            # Far out on a wide window the functions are small, and the bound on their error is not.
            self._excess += max(magnitude(upper_bound(kernel.window) / kernel.unit) - _WIDE_BITS, 0)
            self._depth = -magnitude(value_of(problem.floor, balls))

    def result(self) -> tuple[BasisResult, Certificate]:
        return until_proved(self._attempt, target_bits(self._zero_digits) + _SPARE_BITS)

    def _order(self, bits: float) -> int:
        """The nodes with which the rule's error is 2^−bits of the bound on the strip."""
        with Balls(64):
            rho = self.strip[0]
            order = 8 * math.ceil((bits + magnitude(gauss_error(0, rho))) / (16 * magnitude(rho)))
        if order > limits.BASIS_NODES:
            raise (GaveUp if self._attempts > 1 else InputError)(
                f"floor: this basis would take {order:,} nodes, and the limit is {limits.BASIS_NODES:,}; raise floor, "
                "lower digits, or narrow the window"
            )
        return order

    def _attempt(self, accuracy: int) -> tuple[BasisResult, Certificate]:
        """A function's values lose three factors of its singular value to the rule's error, and four to rounding."""
        problem, self._attempts = self.problem, self._attempts + 1
        if self._attempts > _MOST_ATTEMPTS:
            raise GaveUp(
                "floor: no continuous basis could be proved; change floor a little, or narrow the window"
            )
        rule_bits = accuracy + 3 * self._depth + 1.5 * self._excess
        order = self._order(rule_bits)
        with Balls(math.ceil(accuracy + 4 * self._depth + self._excess) + _ROUNDING_BITS) as balls:
            kernel, floor = IntegralKernel(problem, balls), value_of(problem.floor, balls)
            report(f"basis on {order} nodes: Gram matrix")
            blocks = [
                self._eigenpairs(balls, gram, floor**2) for gram in kernel.gram_blocks(*kernel.rule(order))
            ]
            values, vectors = _merged(blocks)
            rest = upper_bound(values[:1] * floor**2 / 16)
            expansion = enclose_expansion(kernel, self.strip, values, vectors, rest, floor**2)
            report("basis: functions")
            tables = {
                "omega": Enclosure(problem.omega.points(balls), "column"),
                "singular_values": Enclosure(expansion.values, "nonzero"),
                "basis": Enclosure(expansion.functions(problem.omega.points(balls)), "column"),
                "data_basis": Enclosure(expansion.data_functions(evaluate(problem.x, balls)), "column"),
            }
            assert problem.data is not None
            if indices := problem.data.matsubara:
                multiples = balls.array(indices) * 2 + int(kernel.kernel.kind.is_fermionic)
                transforms = expansion.transforms(multiples * (balls.pi / kernel.beta))
                if kernel.is_symmetric and (multiples == 0).all():
                    transforms[:, 1::2] = arb(0)  # an odd function has no mean
                tables["matsubara_basis"] = Enclosure(transforms, "column")
            require_digits(tables, problem.digits)
            # It must remain a bound when it is rounded.
            bound = expansion.values[:1] * floor * (1 + 6 * arb(10) ** -problem.digits)
        report("basis: zeros")
        zeros = self._zeros(expansion, accuracy)
        require_digits(zeros, self._zero_digits)
        arrays = {name: Table(table, problem.digits) for name, table in (tables | zeros).items()}
        count = len(expansion.values)
        result = BasisResult(
            status="proved",
            problem=problem,
            values={"rest_bound": Enclosure(bound, "nonzero").decimals(problem.digits)[0]},
            arrays=arrays | {"sign_changes": Table([str(index) for index in range(count)])},
            details={"repeated": []},
            notes=(
                f"{count} singular values are above the floor; the others are proved to be below rest_bound.",
            ),
        )
        certificate = {name: list(table.decimals(self._zero_digits)) for name, table in zeros.items()}
        del certificate["last_zero"][0]  # ω_min
        # The checker needs no guard bits, as it does not have to round.
        eigenvalues = [list(Enclosure(block[0], "nonzero").decimals(_VALUE_DIGITS)) for block in blocks]
        return result, {
            "nodes": self._order(rule_bits - GUARD_BITS),
            "eigenvalues": eigenvalues,
        } | certificate

    def _eigenpairs(self, balls: Balls, gram: Array, cut: arb) -> tuple[Array, Array]:
        """All other eigenvalues are below cut/16 times the first."""
        report(f"basis on {len(gram)} nodes: eigenvectors")
        with self.finder(balls.bits) as own:
            own_gram = gram if isinstance(own, Balls) else own.array(gram)
            guesses = leading_vectors(own, own_gram, own.number((cut / _BELOW_CUT).mid()))
        pairs = enclose_eigenpairs(balls, gram, balls.array(guesses), cut / 16)
        require(not pairs.repeated, "the singular values are not told apart")
        return pairs.values, pairs.vectors

    def _zeros(self, expansion: Expansion, accuracy: int) -> dict[str, Enclosure]:
        """Function l has l zeros (see `enclose_expansion`), so where l changes of sign are seen, each holds one."""
        last = len(expansion.values) - 1
        changes = [sign_changes(column) for column in expansion.at_nodes.T]
        if not last:
            return {"last_zero": Enclosure(expansion.kernel.window[:1], "column")}
        is_symmetric, bits = (
            expansion.kernel.is_symmetric,
            math.ceil(accuracy + self._excess) + _ROUNDING_BITS,
        )
        count = last // 2 if is_symmetric else last  # the others are mirror images

        def whole(zeros: Array, centre: arb) -> Array:
            return (
                np.array([*zeros, *[centre] * (last % 2), *(2 * centre - zeros[::-1])])
                if is_symmetric
                else zeros
            )

        with Balls(bits + math.ceil(2 * self._depth)) as balls:
            expansion = replace(expansion, kernel=IntegralKernel(self.problem, balls))
            indices = np.array([*range(1, last + 1), *[last] * count])
            rows = np.array([*(rows[-1] for rows in changes[1:]), *changes[-1][:count]])
            omega = _enclose_zeros(
                lambda points, chosen: expansion.each_function(points, indices[chosen]),
                expansion.nodes[rows],
                expansion.at_nodes[rows, indices[:, None]],
                self._width(expansion.nodes[changes[-1]]),
            )
            zeros = {
                "last_zero": [expansion.kernel.window[0], *omega[:last]],
                "zeros": whole(omega[last:], arb(0)),
            }
        with Balls(bits + math.ceil(self._depth)) as balls:
            expansion = replace(expansion, kernel=IntegralKernel(self.problem, balls))
            zeros["data_zeros"] = whole(self._data_zeros(expansion, count), expansion.kernel.beta / 2)
        return {name: Enclosure(np.array(found), "column") for name, found in zeros.items()}

    def _data_zeros(self, expansion: Expansion, count: int) -> Array:
        """They crowd towards both ends, on the scale 1/ω_max. Of a symmetric or mirrored kernel, those below β/2."""
        kernel, (start, end) = expansion.kernel, expansion.kernel.times
        if not count:
            return kernel.times[:0]
        if kernel.is_symmetric or len(kernel.decays(kernel.window)) > 1:
            end = end.min(kernel.beta / 2)
        depth = math.asinh(math.sqrt(float(upper_bound(kernel.window) * (end - start)) / 2))

        def function(points: Array, _: object = None) -> Array:
            return expansion.data_functions(points, slice(-1, None))[:, 0]

        for density in (1, 2, 4, 16):
            shares = kernel.balls.array(np.sinh(np.linspace(0, depth, density * count + 4)) ** 2)
            offsets = shares / shares[-1] * ((end - start) / 2)
            points = np.concatenate([offsets + start, -offsets[-2::-1] + end])
            values = function(points)
            if len(rows := sign_changes(values)) == count:
                break
        require(len(rows) == count, "a zero along x was not found")
        return _enclose_zeros(function, points[rows], values[rows], self._width(points[rows]))

    def _width(self, ends: Array) -> arb:
        """To which the zeros between these ends are enclosed."""
        return upper_bound(ends) * arb(2) ** -(target_bits(self._zero_digits) + _SPARE_BITS // 2)


def _enclose_zeros(
    function: Callable[[Array, Array], Array], ends: Array, values: Array, width: arb
) -> Array:
    """The only zero between each pair of `ends`, to within `width`."""
    zeros, rows = sharpen_zeros(function, ends, values, width), np.arange(len(ends))
    low, high = each("mid")(zeros - width), each("mid")(zeros + width)
    is_inside = (ends[:, 0] < low) & (high < ends[:, 1])
    if not (is_inside & (function(low, rows) * function(high, rows) < 0)).all():
        raise Unproved("a zero is not enclosed", _SPARE_BITS)
    return np.asarray(np.frompyfunc(arb.union, 2, 1)(low, high))


def _merged(blocks: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The eigenpairs of the whole Gram matrix, largest first, from those of its even and odd parts."""
    if len(blocks) == 1:
        return blocks[0]
    values, (even, odd) = np.concatenate([block[0] for block in blocks]), (block[1] for block in blocks)
    order = np.argsort(each("mid")(values))[::-1]
    return values[order], np.block([[even, odd], [even[::-1], -odd[::-1]]])[:, order] / arb(2).sqrt()


def check_expansion(problem: Problem) -> None:
    if problem.data is None or not (problem.omega.continuous and problem.data.continuous):
        raise InputError(
            "continuous: `svd` takes it on both axes or on neither; set continuous = true under [omega] and [data]"
        )
    if problem.search.is_restricted:
        raise InputError("search: a continuous basis has no extension; lower floor for more functions")


def _check_kernel(problem: Problem, kernel: IntegralKernel) -> None:
    name, data = f'the "{kernel.kernel.type}" kernel', problem.data
    assert data is not None
    terms = [] if kernel.kernel.kind.given_as else terms_of(kernel.at(kernel.times, kernel.window))
    if not terms:
        raise InputError(
            f'kernel.type: {name} has no continuous basis; take a kernel in imaginary time, such as "fermionic", '
            "and list data.matsubara for its functions at Matsubara frequencies"
        )
    if len(terms) > 1 and compare(problem.omega.window[0]) < 0:
        raise InputError(
            f"omega.min: {name} has the same shape at ω and −ω; start its continuous basis at ω ≥ 0"
        )
    if (
        len(terms) > 1
        and compare(combine(data.window[0], "+", data.window[1], "data.x"), kernel.kernel.beta or 0) > 0
    ):
        raise InputError(
            f"data.x: {name} is the same at x and β − x; mirror the range, so that it starts nearer 0"
        )
    if data.matsubara and not kernel.kernel.kind.needs_beta:
        raise InputError(f"data.matsubara: {name} has no Matsubara frequencies; remove it")
