"""Measured data with their errors, covariance or Monte Carlo samples."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from refmem import limits
from refmem.arithmetic import Arithmetic, Array
from refmem.errors import InputError, check_choice

from .doubles import Doubles, are_doubles
from .lists import Listed, Numbers, evaluate, listed, numbers
from .multiples import Multiples, rows_in_unit
from .numbers import (
    Exact,
    Number,
    Rows,
    RowsLike,
    approximate,
    assign,
    check_length,
    compare,
    is_list,
    positive,
    whole,
)
from .samples import Cells, sums_and_products
from .tables import is_plainly_symmetric, table
from .window import is_continuous, window_of

RESAMPLINGS = ("none", "jackknife", "bootstrap")
_LISTED_TERMS = 6


class RowError(InputError):
    """A fault in one row of the data, so that the reader of a file can name its line."""

    def __init__(self, key: str, row: int, fault: str) -> None:
        super().__init__(key, row, fault)
        self.key, self.row, self.fault = key, row, fault

    def __str__(self) -> str:
        return f"data.{self.key}, row {self.row + 1}: {self.fault}"


@dataclass(frozen=True, init=False)
class Data:
    """Data at the points `x`, or at the Matsubara indices `n`. A basis needs only the points.

    Complex data (a complex `value`, or `re` and `im`) count as two real ones. `value`, `error`, `covariance`
    and a row of `samples` then hold all real parts first, and the imaginary parts after them.

    `resampling` says that the samples are "jackknife" or "bootstrap" means, which scatter less than
    measurements do.

    `min_error` raises smaller errors to it. `eigenvalue_cut` drops the covariance's eigenvalues below that
    fraction of the largest. `opposite_sign` says that data of the other sign than the kernel are meant.

    `continuous` asks `svd` for functions on the whole `window` of x, and `matsubara` for their transforms at those
    Matsubara indices.
    """

    x: Numbers | None
    n: tuple[int, ...] | None
    value: Listed | None
    error: Listed | None
    covariance: Rows | None
    eigenvalue_cut: Exact | None
    opposite_sign: bool
    continuous: bool
    matsubara: tuple[int, ...] | None

    def __init__(
        self,
        x: Iterable[Number] | None = None,
        value: Iterable[Number | complex] | None = None,
        error: Iterable[Number] | Number | None = None,
        *,
        n: Iterable[Number] | None = None,
        re: Iterable[Number] | None = None,
        im: Iterable[Number] | None = None,
        re_error: Iterable[Number] | Number | None = None,
        im_error: Iterable[Number] | Number | None = None,
        covariance: RowsLike | None = None,
        samples: Iterable[Iterable[Number | complex]] | None = None,
        resampling: str = "none",
        min_error: Number | None = None,
        eigenvalue_cut: Number | None = None,
        opposite_sign: bool = False,
        continuous: bool = False,
        matsubara: Iterable[Number] | None = None,
    ) -> None:
        if (x is None) == (n is None):
            raise InputError("data: give either the points x or the Matsubara indices n")
        if not isinstance(opposite_sign, bool):
            raise InputError("data.opposite_sign: must be true or false")
        assign(
            self,
            x=None if x is None else numbers(x, "data.x", limits.DATA_POINTS),
            n=_indices(n, "data.n"),
            matsubara=_indices(matsubara, "data.matsubara"),
            opposite_sign=opposite_sign,
        )
        if not 1 <= len(self) <= limits.DATA_POINTS:
            raise InputError(f"data: there may be 1 to {limits.DATA_POINTS} points, not {len(self)}")
        assign(self, continuous=is_continuous(continuous, self.x or (), "data"))
        if matsubara is not None and not continuous:
            raise InputError(
                "data.matsubara: goes with data.continuous; the indices of measured data are data.n"
            )
        value = self._stack("value", value, re, im, ("re", "im"))
        errors = self._stack("error", error, re_error, im_error, ("re_error", "im_error"))
        if sum(given is not None for given in (errors, covariance, samples)) > 1:
            raise InputError("data: give only one of error, covariance and samples")
        check_choice(resampling, RESAMPLINGS, "data.resampling")
        if samples is None and resampling != "none":
            raise InputError("data.resampling: there are no samples for it to apply to; remove it")
        if samples is not None:
            if value is not None:
                raise InputError("data.samples: the value is their mean; remove value, re and im")
            value, covariance = self._mean_and_covariance(samples, resampling, cut=eigenvalue_cut is not None)
        assign(self, value=value)
        assign(self, error=self._errors(errors, min_error), covariance=self._covariance(covariance))
        if eigenvalue_cut is not None:
            eigenvalue_cut = positive(eigenvalue_cut, "data.eigenvalue_cut")
            if covariance is None or compare(eigenvalue_cut, 1) >= 0 or approximate(eigenvalue_cut) < 1e-100:
                raise InputError("data.eigenvalue_cut: needs a covariance or samples, and 1e-100 ≤ cut < 1")
        assign(self, eigenvalue_cut=eigenvalue_cut)

    def __len__(self) -> int:
        """The number of points; a complex one counts once."""
        return len(self.x if self.x is not None else self.n or ())

    @property
    def window(self) -> tuple[Exact, Exact]:
        return window_of(self.x or ())

    @property
    def is_complex(self) -> bool:
        return self.value is not None and len(self.value) == 2 * len(self)

    def _stack(self, key: str, both: Any, re: Any, im: Any, names: tuple[str, str]) -> Listed | None:
        """One list of exact numbers from `key`, or from its real and imaginary parts."""
        if re is None and im is None:
            if both is None:
                return None
            if not is_list(both) and key == "error":
                both = [both] * len(self)
            column = listed(numbers(_split_complex(both), f"data.{key}", 2 * limits.DATA_POINTS))
            if len(column) != 2 * len(self):
                check_length(column, len(self), f"data.{key}", "x")
            return column
        if both is not None or re is None or im is None:
            raise InputError(f"data: give either {key}, or both {names[0]} and {names[1]}")
        stacked: list[Exact] = []
        for name, part in zip(names, (re, im), strict=True):
            repeated = key == "error" and not is_list(part)
            values = numbers([part] * len(self) if repeated else part, f"data.{name}")
            check_length(values, len(self), f"data.{name}", "x")
            stacked += values
        return tuple(stacked)

    def _errors(self, error: Listed | None, min_error: Any) -> Listed | None:
        least = None if min_error is None else positive(min_error, "data.min_error")
        if error is None:
            if least is not None:
                raise InputError("data.min_error: there are no errors to raise; give error, or remove it")
            return None
        if self.is_complex and len(error) == len(self):
            error = (*error, *error)
        if self.value is not None:
            check_length(error, len(self.value), "data.error", "value")
        if least is None and isinstance(error, Doubles) and error.array.min() > 0:
            return error
        for index, sigma in enumerate(error):
            sign = compare(sigma)
            if sign < 0 or (sign == 0 and least is None):
                row = index % len(self)
                place = f"n = {self.n[row]}" if self.n else f"x = {approximate((self.x or ())[row]):g}"
                remedy = "correct it" if sign else "set data.min_error, or leave the row out with data.range"
                raise RowError(
                    "error", row, f"the error {approximate(sigma):g} at {place} is not positive; {remedy}"
                )
        return error if least is None else tuple(least if compare(s, least) < 0 else s for s in error)

    def _covariance(self, rows: Any) -> Rows | None:
        if rows is None:
            return None
        size = len(self.value or self)
        if size > limits.COVARIANCE_ROWS:
            raise InputError(f"data.covariance: at most {limits.COVARIANCE_ROWS} rows; thin with data.stride")
        matrix = table(rows, "data.covariance")
        if (len(matrix), len(matrix[0])) != (size, size):
            raise InputError(
                f"data.covariance: is {len(matrix)} × {len(matrix[0])} but there are {size} real data"
            )
        if is_plainly_symmetric(matrix):
            return matrix
        for i in range(size):
            for j in range(i):
                if matrix[i][j] != matrix[j][i] and compare(matrix[i][j], matrix[j][i]):
                    raise InputError(
                        f"data.covariance: is not symmetric: entry ({i + 1}, {j + 1}) is "
                        f"{approximate(matrix[i][j])!r} and ({j + 1}, {i + 1}) is "
                        f"{approximate(matrix[j][i])!r}; give (C + Cᵀ)/2, or read it with data.symmetrize = true"
                    )
        return matrix

    def _mean_and_covariance(self, samples: Any, resampling: str, cut: bool) -> tuple[Listed, Rows]:
        """The mean and its covariance, exactly.

        That is Σ (d − mean)(d − mean)ᵀ over n(n − 1), over n − 1 for the bootstrap, or times (n − 1)/n for
        the jackknife.
        """
        cells = _cells(samples)
        count, size = len(cells), len(cells.columns)
        if size != 2 * len(self):
            check_length(cells.columns, len(self), "data.samples, row 1", "x")
        if size > limits.COVARIANCE_ROWS:
            raise InputError(f"data.samples: at most {limits.COVARIANCE_ROWS} columns; thin with data.stride")
        if count < 2 or (count <= size and not cut):
            raise InputError(
                f"data.samples: {count} samples of {size} data have a singular covariance; take more than "
                f"{size} samples, or keep fewer points with data.range or data.stride; data.eigenvalue_cut "
                "would leave the fit free in every direction that the samples do not span"
            )
        sums, products, unit = sums_and_products(cells)
        widening = {"none": 1, "jackknife": (count - 1) ** 2, "bootstrap": count}[resampling]
        products *= count
        products -= sums[:, None] * sums
        share = Fraction(widening, count * count * (count - 1))
        return tuple(Multiples(sums, unit / count)), rows_in_unit(products, unit * unit * share)

    def fixed_combination(self) -> str:
        """A sum of data that has no variance, with its value, under a rational and singular covariance."""
        rows: Any = self.covariance
        reduced, rank = fmpq_mat([[fmpq(*entry.as_integer_ratio()) for entry in row] for row in rows]).rref()
        # The first column without a pivot holds its coefficients in terms of those before it.
        last = next((row for row in range(rank) if reduced[row, row] == 0), rank)
        factors = {row: -float(reduced[row, last]) for row in range(last) if reduced[row, last]} | {last: 1.0}
        if len(factors) > _LISTED_TERMS:
            return f"a combination of the first {last + 1} data"
        terms = " ".join(
            f"{'−' if factor < 0 else '+'} {f'{abs(factor):g} ' * (abs(factor) != 1)}D{row + 1}"
            for row, factor in factors.items()
        ).removeprefix("+ ")
        if self.value is None:
            return terms
        return f"{terms} = {sum(factor * approximate(self.value[row]) for row, factor in factors.items()):g}"

    def inverse_deviations(self, arithmetic: Arithmetic) -> Array:
        """1/√C_ii, and zero where a cut covariance has no positive variance."""
        if self.covariance is None:
            return np.asarray(arithmetic.number(1) / evaluate(self.error or (), arithmetic))
        variances = [row[i] for i, row in enumerate(self.covariance)]
        kept = np.array([compare(variance) > 0 for variance in variances])
        result = arithmetic.full(len(variances), 0)
        result[kept] = 1 / arithmetic.sqrt(evaluate(tuple(variances), arithmetic)[kept])
        return result

    def covariance_matrix(self, arithmetic: Arithmetic) -> Array:
        """C, also where only errors were given."""
        if self.covariance is not None:
            return np.array([evaluate(row, arithmetic) for row in self.covariance])
        sigma = evaluate(self.error or (), arithmetic)
        return np.asarray(arithmetic.identity(len(sigma)) * (sigma * sigma))


def _indices(given: Any, where: str) -> tuple[int, ...] | None:
    if given is None:
        return None
    return tuple(whole(k, where, -(10**9), 10**9) for k in numbers(given, where, limits.DATA_POINTS))


def _cells(samples: Any) -> Cells:
    if isinstance(samples, Cells):
        return samples
    if type(samples) is np.ndarray and samples.ndim == 2 and samples.dtype.kind == "c":
        samples = np.hstack([samples.real, samples.imag])
    if are_doubles(samples, 2) and samples.size <= limits.TABLE_NUMBERS:
        return Cells(
            samples, range(samples.shape[1]), lambda row, column: Fraction(float(samples[row, column]))
        )
    listed = samples.tolist() if hasattr(samples, "tolist") else samples
    rows = table(map(_split_complex, listed) if is_list(listed) else listed, "data.samples")
    return Cells(rows, range(len(rows[0])), lambda row, column: rows[row][column])


def _split_complex(values: Any) -> Any:
    """Real parts, then imaginary parts, if any entry is complex."""
    if not is_list(values) or (isinstance(values, Sized) and len(values) > 2 * limits.DATA_POINTS):
        return values
    if are_doubles(values, 1) or isinstance(values, Doubles):
        return values
    entries = list(values)
    if not any(
        isinstance(entry, complex | np.complexfloating) or hasattr(entry, "_mpc_") for entry in entries
    ):
        return entries
    return [getattr(entry, "real", entry) for entry in entries] + [getattr(e, "imag", 0) for e in entries]
