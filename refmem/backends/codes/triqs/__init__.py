"""TRIQS maxent: a `MaxEntResult`, its `data`, or that in an HDF5 archive."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from refmem.arithmetic import DOUBLE, Array
from refmem.errors import InputError
from refmem.methods.inputs import float_inputs
from refmem.methods.measures import assess
from refmem.problem.data import Data
from refmem.problem.grid import Grid, trapezoid
from refmem.problem.kernel import Kernel
from refmem.problem.model import Model
from refmem.problem.preblur import Preblur
from refmem.problem.problem import Problem
from refmem.problem.settings import Alpha

from ..base import SAME_KERNEL, Code, Run, Source, distance
from .archive import archives, read_archive

_OF_ELEMENT = (
    "A",
    "H",
    "chi2",
    "S",
    "probability",
    "G",
    "G_orig",
    "G_rec",
    "data_variable",
    "analyzer_results",
)
_ENTROPIES = {"NormalEntropy": "shannon", "PlusMinusEntropy": "plus-minus"}
_SAME = 1e-6
_IN_PYTHON = "audit the MaxEntResult itself, in Python"


class Triqs(Code):
    name, title, leaves = (
        "triqs",
        "TRIQS maxent",
        "an HDF5 archive with its result.data; in Python, the result",
    )
    takes = ("select", "error", "model")

    @staticmethod
    def recognises(source: Source) -> bool:
        if source.path is None:
            return len(source.objects) == 1 and hasattr(source.objects[0], "analyzer_results")
        return bool(archives(source))

    def read(self) -> Run:
        runs = {
            f"{name} {','.join(map(str, element))}".strip().replace(" ", "/"): (fields, element)
            for name, fields in self._results()
            for element in _elements(fields)
        }
        if not runs:
            raise InputError(f"{self.source}: holds no analyzed result of TRIQS maxent")
        name = self.source.choose(runs)
        self.whole, self.element = runs[name]
        if missing := [key for key in (*_OF_ELEMENT, "alpha", "omega") if key not in self.whole]:
            raise InputError(f"{self.source}: was saved without {', '.join(missing)}; include them")
        self.own = {key: _at(self.whole[key], self.element) for key in _OF_ELEMENT}
        self.alphas, self.omega = (np.array(self.whole[key], float) for key in ("alpha", "omega"))
        if np.iscomplexobj(self.own["G"]) or self.own["A"].shape != (len(self.alphas), len(self.omega)):
            raise self.not_modelled("a complex or matrix-valued cost function", "run it element by element")
        costs = _at(self.whole["_results"], self.element) if "_results" in self.whole else None
        problem = self._from_cost_function(costs[0]) if costs else self._from_fields()
        analyzers = {key: one for key, one in self.own["analyzer_results"].items() if "A_out" in one}
        first = str(self.whole.get("default_analyzer_name"))
        main = analyzers.pop(first := first if first in analyzers else next(iter(analyzers)))
        rule, index = self._rule(first, main, problem), main.get("alpha_index")
        if index is None and rule is None:
            raise self.not_modelled(f"the average of {first}", "put another analyzer first")
        others = {key: (self._rule(key, one, problem), one["A_out"]) for key, one in analyzers.items()}
        return Run(
            f"{name} {first}".strip(),
            problem.replace(alpha=rule if index is None else self.alphas[index]),
            np.array(main["A_out"]),
            None if index is None else rule,
            (self.alphas, self.own["chi2"]),
            chi2=None if index is None else self.own["chi2"][index],
            others={key: (other, rho) for key, (other, rho) in others.items() if other},
            findings=self.findings,
        )

    def _results(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for result in self.source.objects:
            keys = (*_OF_ELEMENT, "alpha", "omega", "default_analyzer_name", "_results")
            yield "", {key: getattr(result, key) for key in keys if hasattr(result, key)}
        paths = archives(self.source)
        for path in paths:
            for group, fields in read_archive(path).items():
                yield f"{path.name}:{group}" if len(paths) > 1 else group, fields

    def _from_cost_function(self, cost: Any) -> Problem:
        """A result in memory keeps the kernel, the errors and the model."""
        kernel, entropy, blur = cost.chi2.K, type(cost.S).__name__, getattr(cost.A_of_H, "_b", None)
        if entropy not in _ENTROPIES or type(cost.chi2).__name__ != "NormalChi2" or np.iscomplexobj(kernel.K):
            raise self.not_modelled(
                f"{entropy} with {type(cost.chi2).__name__}", "use a real kernel and the usual ones"
            )
        if blur != getattr(kernel, "_b", None):
            raise self.not_modelled(
                "a PreblurKernel or PreblurA_of_H without its match", "give both the same b"
            )
        self.alphas = self.alphas / cost.chi2_factor
        bare, errors = getattr(kernel, "kernel", kernel), cost.chi2.err * np.ones(len(self.own["G"]))
        problem = Problem(
            bare.K,
            Grid(self.omega),
            Data(range(len(errors)), self.own["G"], errors, opposite_sign=True),
            np.array(cost.S.D.D) / trapezoid(self.omega, DOUBLE),
            entropy=_ENTROPIES[entropy],
            preblur=blur and Preblur(blur),
        )
        if bare._T is not None:
            if len(errors) < len(self.own["G_orig"]):
                self.findings.append(
                    f"Left out: {len(self.own['G_orig']) - len(errors)} directions of the covariance, whose "
                    "variance is under cov_threshold."
                )
            if distance(self.own["G"], bare._T @ self.own["G_orig"]) > _SAME:
                self.findings.append(
                    "Wrong basis: its kernel is in the eigenbasis of the covariance and its data are not, so it did "
                    "not fit the data that it was given."
                )
        elif hasattr(bare, "tau"):
            named = problem.replace(**self._in_time(bare.beta, errors))
            return named if distance(bare.K, float_inputs(named).kernel) < SAME_KERNEL else problem
        return problem

    def _in_time(self, beta: float | None, errors: Any) -> dict[str, Any]:
        tau = self.own["data_variable"]
        data = Data(tau, self.own["G"], errors, opposite_sign=True)
        return {"kernel": Kernel("fermionic", beta or tau[-1], -1), "data": data}

    def _from_fields(self) -> Problem:
        """Saved data lack the kernel, the errors and the model. Each is taken only if it gives what was saved."""
        own, weights = self.own, trapezoid(self.omega, DOUBLE)
        if distance(own["G"], own["G_orig"]) > 0:
            raise self.not_modelled("a covariance, which it does not save,", _IN_PYTHON)
        if distance(own["A"], own["H"] / weights) > _SAME:
            raise self.not_modelled("preblur, whose width it does not save,", _IN_PYTHON)
        problem = Problem(omega=Grid(self.omega), **self._in_time(None, self._errors()))
        if distance(own["G_rec"], own["H"] @ float_inputs(problem).kernel.T) > _SAME:
            raise self.not_modelled(
                "a kernel other than TauKernel with β the last τ, which it does not save,", _IN_PYTHON
            )
        for model in self._models():
            for entropy in ["plus-minus"] if own["A"].min() < 0 else _ENTROPIES.values():
                stated, middle = problem.replace(model=model, entropy=entropy), len(self.alphas) // 2
                if distance(float(assess(stated, own["A"][middle], 1)["entropy"]), own["S"][middle]) < _SAME:
                    return stated
        raise self._unsaved("default model", "--model", self.source.model)

    def _errors(self) -> Array:
        """The user's, or else one for all the data, to the digits that χ² gives it."""
        own, given = self.own, self.source.error
        shares = (own["G_rec"] - own["G"]) ** 2 / own["chi2"][:, None]
        errors = np.array(f"{np.sqrt(shares[0].sum()):.14g}" if given is None else given, float).ravel()
        if len(errors) not in (1, len(own["G"])) or abs((shares / errors**2).sum(axis=1) - 1).max() > _SAME:
            raise self._unsaved("errors", "--error", given)
        return np.broadcast_to(errors, own["G"].shape)

    def _models(self) -> Iterator[Model]:
        """The user's, or else the flat one and that of the poor man's method."""
        if self.source.model is not None:
            yield Model(values=self.source.model)
            return
        yield Model()
        if len(set(self.element[:2])) == 2:
            places = [(row, row, 0)[: len(self.element)] for row in self.element[:2]]
            fits = [_at(self.whole["analyzer_results"], place).get("LineFitAnalyzer") for place in places]
            if all(fits):
                yield Model(values=np.sqrt(fits[0]["A_out"] * fits[1]["A_out"]) + 1e-6)

    def _unsaved(self, what: str, option: str, given: Any) -> InputError:
        tried = "the simplest choice" if given is None else f"what {option} gives"
        return InputError(
            f"{self.source}: TRIQS maxent does not save its {what}, and {tried} does not reproduce the saved χ² "
            f"and S; give the run's with {option} FILE, or {_IN_PYTHON}"
        )

    def _rule(self, name: str, found: Mapping[str, Any], problem: Problem) -> Alpha | None:
        """An analyzer's name is the user's, so it is known by what it stored."""
        info, grid = str(found.get("info")), self.alphas
        if found.get("linefit_deg") == 0 or found.get("gamma") == 0.2 or "dS_dalpha" in found:
            kinds = {"linefit": "linefit_deg", "curvature": "gamma", "entropy": "dS_dalpha"}
            return Alpha(rule=next(rule for rule, key in kinds.items() if key in found), grid=grid)
        if ("(classic)" in info or info.startswith("Bryan")) and self._has_usual_prior(problem):
            if "(classic)" in info:
                return Alpha(rule="likeliest", grid=grid)
            shares = np.exp(self.own["probability"] - self.own["probability"].max())
            is_sum = distance(found["A_out"], shares @ self.own["A"] / shares.sum()) < 1e-12
            return Alpha(rule="bryan", grid=grid, measure="sum" if is_sum else "trapezoid")
        self.findings.append(f"Not judged: the rule of {name}, whose settings are not the defaults.")
        return None

    def _has_usual_prior(self, problem: Problem) -> bool:
        """Whether its log-probability is that of its own spectra under the prior 1/α, where it matters."""
        p, own = float_inputs(problem), self.own
        kernel = (p.kernel if p.hidden_kernel is None else p.hidden_kernel) / p.error[:, None]
        masses = np.hypot(own["H"], 2 * p.weights * p.model * problem.entropy.kind.is_signed)
        if not np.isfinite([*own["probability"], masses.sum()]).all():
            return False
        squares = np.linalg.svd(kernel * np.sqrt(masses)[:, None, :], compute_uv=False) ** 2
        evidence = (
            self.alphas * own["S"] - own["chi2"] / 2 - np.log1p(squares / self.alphas[:, None]).sum(1) / 2
        )
        excess: Array = own["probability"] - evidence + np.log(self.alphas)
        return bool(np.ptp(excess[np.argsort(own["probability"])[-3:]]) < 0.01)


def _at(nested: Any, element: tuple[int, ...]) -> Any:
    for index in element:
        nested = nested[str(index) if isinstance(nested, dict) else index]
    return nested


def _elements(fields: Mapping[str, Any]) -> Iterator[tuple[int, ...]]:
    """Those of a matrix that were solved: the row, the column, and if it is complex 0 or 1 for the part."""
    for element in np.ndindex(np.shape(fields.get("chi2", 0))[:-1]):
        if any("A_out" in one for one in _at(fields["analyzer_results"], element).values()):
            yield element
