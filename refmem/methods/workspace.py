"""One problem's arrays at each precision, with the optimiser and the prover that work on them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from weakref import proxy

import numpy as np
from flint import arb

from refmem.arithmetic import DOUBLE, Arithmetic, Array, Balls
from refmem.arithmetic.convert import magnitude
from refmem.arithmetic.decimals import target_bits
from refmem.errors import InputError
from refmem.numerics.discretised import Discretised
from refmem.numerics.dual import Dual
from refmem.numerics.kernel import check_formula
from refmem.problem.numbers import Exact, value_of
from refmem.problem.problem import Problem
from refmem.problem.tables import Packed
from refmem.proof import Unproved
from refmem.proof.optimum import Optimum, Prover
from refmem.solvers.optimum import Guess, Optimiser

from .certificate import Certificate, around, digits_for, spelled
from .feasibility import check_feasible, check_independent, check_sign
from .precision import arithmetic_named, until_proved
from .whitening import Whitening

_ALPHA_SPARE_BITS = 2048
_KEPT_PRECISIONS = 6
_LIMIT_BITS = 128
_USUAL_LOSS_BITS = 182  # so that a covariance is seldom factorised twice
# The entries from which limbs pay: of most kernels, of a matrix in one array, and of a formula.
_LIMB_ENTRIES, _LIMB_PACKED, _LIMB_FORMULA = 30_000, 10_000, 60_000
_LARGE = 0.25  # values of α; limbs that pay from so few on pay for a single product too
_CERTIFICATE_SPARE_DIGITS = 18  # what rounding the multipliers usually costs
_CLEAR, _LEAST_DOUBLE = 1e-8, 1e-150
_EVEN_COLUMNS = 1e-10
_BATCH = 16
_BATCH_ENTRIES = 16_000


class Workspace:
    def __init__(self, problem: Problem, arithmetic: str = "flint") -> None:
        data = problem.data
        if problem.matrix is not None:
            raise InputError(
                "matrix: only `refmem solve` and refmem.solve_matrix take a whole matrix; `refmem element` and "
                "refmem.element_problem give one element as an ordinary problem"
            )
        if problem.omega.continuous:
            raise InputError("omega.continuous: this works on a grid only; remove it")
        if data is not None and data.continuous:
            raise InputError("data.continuous: is for `svd` alone, as data are measured at points; remove it")
        if data is not None and data.value is None:
            raise InputError("data.value: a spectrum needs data; give value (or re and im), or samples")
        if data is not None and data.error is None and data.covariance is None:
            raise InputError("data.error: a spectrum needs errors; give error, covariance or samples")
        self.problem, self._arithmetic = problem, arithmetic
        self.finder: Callable[[int], Arithmetic] = arithmetic_named(arithmetic)
        self.whitening = Whitening(data, self.finder, target_bits(problem.digits) + _USUAL_LOSS_BITS)
        self._arrays: dict[tuple[type, int], Discretised] = {}
        self._prover: Prover | None = None
        self._sharpest: dict[Exact, tuple[Array, int]] = {}  # unwhitened multipliers, and their precision
        # It depends on the problem alone, and so a certificate does too.
        self._is_large = _limbs_from(problem, Balls) < _LARGE
        is_signed = (
            problem.entropy.kind.is_signed
        )  # such a spectrum meets any constraints, and data of any sign
        self._suspicious = bool(problem.constraints) and not is_signed
        own = proxy(self)  # with no circle of references, the arrays are freed as soon as the work is done
        self.optimiser = Optimiser(
            lambda bits: own.dual(bits), lambda: own._check_constraints(), _limbs_from(problem, self.finder)
        )
        with Balls(256) as balls:
            check_formula(problem, balls)
        check_independent(problem)
        if data is not None and not (data.opposite_sign or is_signed):
            check_sign(problem, self.arrays(DOUBLE))

    def arrays(self, arithmetic: Arithmetic) -> Discretised:
        key = type(arithmetic), arithmetic.bits
        if key not in self._arrays:
            if self._is_large:  # its kernel takes much memory at each precision
                self._arrays = {
                    (kind, bits): arrays
                    for (kind, bits), arrays in self._arrays.items()
                    if kind is not Balls or bits > arithmetic.bits
                }
            if len(self._arrays) >= _KEPT_PRECISIONS:
                del self._arrays[next(iter(self._arrays))]
            with arithmetic:
                self._arrays[key] = Discretised(self.problem, arithmetic, self.whitening.noise(arithmetic))
        return self._arrays[key]

    def dual(self, bits: int) -> Dual:
        """The problem as the solvers see it."""
        arithmetic = DOUBLE if bits == DOUBLE.bits else self.finder(bits)
        return self.lean_dual(arithmetic) if self.optimiser.refines_in_balls else self.arrays(arithmetic).dual

    @cached_property
    def _has_even_columns(self) -> bool:
        """Whether the kernel suits limbs, which have one radius for all columns."""
        with DOUBLE:
            dual = self.arrays(DOUBLE).dual
            sizes = abs(dual.entries[: dual.data_rows]).max(axis=0)
        return bool(_LEAST_DOUBLE < sizes.max() * _EVEN_COLUMNS <= sizes.min() < 1 / _LEAST_DOUBLE)

    @property
    def avoids_balls(self) -> bool:
        return self._is_large and self._has_even_columns

    def lean_dual(self, arithmetic: Arithmetic) -> Dual:
        """A large kernel is multiplied in limbs, and so needs no ball for each entry."""
        dual = self.arrays(arithmetic).dual
        return dual.lean if isinstance(arithmetic, Balls) and self.avoids_balls else dual

    @property
    def data_rows(self) -> int:
        """The number of real data, or of the covariance's eigenvalues that are kept."""
        return self.arrays(DOUBLE).dual.data_rows

    @cached_property
    def natural_decade(self) -> int:
        """α scales as 1/Σμ with the units; this is the nearest power of ten."""
        with Balls(64) as balls:
            weights, model = self.problem.omega.quadrature(balls), self.problem.model_values(balls)
            return -round(magnitude(self.problem.entropy.kind.measure(weights, model).sum()) * math.log10(2))

    @cached_property
    def _without_data(self) -> "Workspace":
        """Its optimum is the limit α → ∞: the model, bent as far as the constraints demand."""
        return Workspace(self.problem.replace(data=None, search="full"), self._arithmetic)

    @cached_property
    def rough_model_chi2(self) -> arb:
        """To about ten digits, which doubles give unless the model nearly fits."""
        with DOUBLE:
            dual = self.arrays(DOUBLE).dual
            image = dual.entries @ dual.measure
            chi2, rounding = (
                ((image - dual.target) ** 2).sum(),
                ((abs(dual.entries) @ dual.measure) ** 2).sum(),
            )
        is_clear = not self.problem.constraints and _LEAST_DOUBLE + _CLEAR * rounding < chi2 < math.inf
        return arb(chi2) if is_clear and dual.measure.min() > _LEAST_DOUBLE else self.model_chi2()

    def model_chi2(self, accuracy: int = _LIMIT_BITS) -> arb:
        optimum = until_proved(partial(self._without_data.optimum, Fraction(1)), accuracy)
        with Balls(optimum.dual.arithmetic.bits) as balls:
            dual = self.lean_dual(balls)
            residuals = (dual.operator.apply(dual.measure * optimum.ratio) - dual.target)[: dual.data_rows]
            return balls.dot(residuals, residuals)

    @cached_property
    def constraints_bend_model(self) -> bool:
        optimum = until_proved(partial(self._without_data.optimum, Fraction(1)), _LIMIT_BITS)
        with optimum.dual.arithmetic:
            return bool(optimum.entropy < 0)

    def _check_constraints(self) -> None:
        """The first trouble may mean that the constraints cannot be met, which no precision would mend."""
        if self._suspicious:
            self._suspicious = False
            check_feasible(self.problem, self.finder)

    def guess(self, alpha: Exact | arb, accuracy: int, ceiling: int = 0) -> Guess:
        if not (self.problem.rows or self.problem.constraints):
            return Guess(Balls(64).full(0, 0), alpha, accuracy + 64)
        return self.optimiser.solve(as_ball(alpha, max(accuracy, ceiling)).mid(), accuracy, ceiling)

    def _prover_at(self, balls: Balls) -> Prover:
        dual = self.arrays(balls).dual
        if self._prover is None or self._prover.dual is not dual:
            self._prover = Prover(dual)
        return self._prover

    def prove(self, guess: Guess, alpha: Exact | arb, slack: Array | None = None) -> Optimum:
        uses_limbs = guess.uses_limbs or (self.optimiser.refines_in_balls and self.avoids_balls)
        with Balls(guess.bits) as balls:
            try:
                return self._prover_at(balls).optimum(
                    guess.multipliers, as_ball(alpha, guess.bits), uses_limbs, slack
                )
            except Unproved:
                self.optimiser.give_up_limbs()
                self._is_large &= not uses_limbs
                raise

    def optimum(self, alpha: Exact | arb, accuracy: int, ceiling: int = 0) -> Optimum:
        """Find, then prove."""
        return self.prove(self.guess(alpha, accuracy, ceiling), alpha)

    def certified(self, alpha: Exact, accuracy: int, first: Guess | None = None) -> Optimum:
        """The optimum, enclosed from its own multipliers as a certificate would hold them.

        `first` may be a guess for `sharp_bits(accuracy)`.
        """

        def attempt(bits: int) -> tuple[Array, int]:
            guess = first if first and bits == sharp_bits(accuracy) else self.guess(alpha, bits)
            optimum = self.prove(guess, alpha)
            with Balls(guess.bits) as balls:
                self._sharpest[alpha] = self.arrays(balls).unwhitened(optimum.multipliers), guess.bits
            return self._spelled(alpha, accuracy)

        texts, bits = self.at_hand(alpha, accuracy) or until_proved(attempt, sharp_bits(accuracy))
        return self.prove_certificate(texts, bits, alpha)

    def _spelled(self, alpha: Exact, accuracy: int) -> tuple[Array, int]:
        multipliers, bits = self._sharpest[alpha]
        return spelled(multipliers, digits_for(accuracy, _CERTIFICATE_SPARE_DIGITS)), bits

    def at_hand(self, alpha: Exact, accuracy: int) -> tuple[Array, int] | None:
        """A certificate and its precision, if the multipliers of a shorter one have the digits, as they often do."""
        with suppress(KeyError, Unproved):
            return self._spelled(alpha, accuracy)
        return None

    def prove_certificate(self, texts: Sequence[str] | Array, bits: int, alpha: Exact | arb) -> Optimum:
        with Balls(bits) as balls:
            multipliers = self.arrays(balls).whitened(around(np.array(texts, dtype=object)))
        return replace(
            self.prove(Guess(multipliers, alpha, bits, self._is_large), alpha), certificate=tuple(texts)
        )

    def completed(self, certificate: Certificate) -> Certificate:
        """With what the checker needs to whiten the data."""
        longest = max((len(text) for texts in certificate["multipliers"] for text in texts), default=0)
        return certificate | self.whitening.certificate(longest)

    def guesses(self, alphas: list[arb], accuracy: int, for_chi2: bool = False) -> Iterator[Guess]:
        """One for each α in turn; neighbours are refined together where that is faster.

        If they are `for_chi2`, only χ² need have that accuracy, unless its proof depends on the field.
        """
        for_chi2 &= not (self.problem.constraints or self.dual(DOUBLE.bits).entropy.compact)
        size = min(max(_BATCH_ENTRIES // (self.problem.rows + len(self.problem.omega)), 3), _BATCH)
        if len(alphas) > size:
            self.optimiser.expect([alpha.mid() for alpha in alphas], accuracy, for_chi2)
        for batch in np.array_split(np.array(alphas), math.ceil(len(alphas) / size)):
            together = self.optimiser.solve_together([alpha.mid() for alpha in batch], accuracy, for_chi2)
            if together:
                with Balls(together[0].bits) as balls:
                    self._prover_at(balls).anticipate([guess.multipliers for guess in together])
            yield from together or (self.guess(alpha, accuracy) for alpha in batch)


def _limbs_from(problem: Problem, finder: Callable[[int], Arithmetic]) -> float:
    """From how many α on limbs repay the making of their kernel."""
    if finder is not Balls or problem.kernel is None or problem.data is None:
        return math.inf
    effort = math.sqrt((problem.digits + 20) / 70)
    matrix = problem.kernel.matrix
    if matrix is not None and not isinstance(matrix, Packed):
        return 3 / effort
    entries = _LIMB_FORMULA if problem.kernel.formula else _LIMB_ENTRIES if matrix is None else _LIMB_PACKED
    columns = len(problem.omega) + 2 * len(problem.data.covariance or ())  # the whitener's balls cost double
    return min(3, entries / (problem.rows * columns)) / effort


def sharp_bits(accuracy: int) -> int:
    """The accuracy at which a certificate that is good for `accuracy` can be spelled."""
    return target_bits(digits_for(accuracy, _CERTIFICATE_SPARE_DIGITS)) + 8


def as_ball(alpha: Exact | arb, accuracy: int) -> arb:
    if isinstance(alpha, arb):
        return alpha
    with Balls(2 * accuracy + _ALPHA_SPARE_BITS) as balls:
        return value_of(alpha, balls)
