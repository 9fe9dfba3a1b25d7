import tomllib
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest

import refmem
from refmem import Alpha, Data, Entropy, Grid, InputError, Kernel, Model, Problem, Range, Sampling, Search

GRID = Range(1, 3, 3)
OMEGA = "[omega]\nmin = 1\nmax = 3\ncount = 3\n"
with mpmath.workprec(7000):
    LONG = [mpmath.pi * mpmath.mpf("1e-9990"), F(3**9000, 7**5000), 2**70, 0.1, 5e-324, "1e10000", "-pi/8"]


@pytest.fixture
def load(tmp_path):
    def from_text(text, **files):
        for name, content in {"p.toml": text, **files}.items():
            (tmp_path / name).write_text(content, encoding="utf-8")
        return refmem.load(tmp_path / "p.toml")

    return from_text


def test_a_file_and_python_give_the_same_problem(load):
    text = """
        digits = 30
        floor = 1e-40
        difficulty = "hard"
        kernel = { type = "fermionic", beta = 1_0.1, scale = -1 }
        omega = { min = 0.1, max = "10*pi", count = 3, spacing = "log", weights = [1, 0.2, "1/3"] }
        data = { x = { min = 0, max = 1, count = 2 }, value = [-0.3, -0.1], error = 0, min_error = 1e-8 }
        model = { formula = "exp(-omega)", norm = 2 }
        constraint = [{ formula = 1, value = 1 }, { values = [1, 2, 3], value = 0.7 }]
        entropy = { type = "renyi", order = 0.5 }
        alpha = { rule = "bryan", grid = { min = 1, max = 100, count = 5, spacing = "log" } }
        sampling = { vary = "weights", seed = 3 }
    """
    assert load(text) == Problem(
        Kernel("fermionic", F(101, 10), -1),
        Grid(Range(F(1, 10), "10*pi", 3, "log"), [1, F(1, 5), F(1, 3)]),
        Data(Range(0, 1, 2), [F(-3, 10), F(-1, 10)], F(1, 10**8)),
        Model("exp(-omega)", norm=2),
        [("1", 1), ([1, 2, 3], F(7, 10))],
        Entropy("renyi", F(1, 2)),
        Alpha(rule="bryan", grid=Range(1, 100, 5, "log")),
        sampling=Sampling("weights", seed=3),
        digits=30,
        floor=F(1, 10**40),
        difficulty="hard",
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"description": 'a "b"\\\n\t\x7f ω 😀', "floor": "exp(-50)"},
        {"kernel": "laplace", "data": Data(range(7), LONG, 0.1, opposite_sign=True)},
        {"kernel": np.eye(3) / 3, "data": Data(range(3)), "model": [1, 0.1, "pi"]},
        {"kernel": Kernel("formula", 2, formula="beta/(x + omega)"), "data": Data([0])},
        {"kernel": Kernel("fermionic-matsubara", 2), "data": Data(n=[0, 1], value=[1j, 2], error=[1, 2])},
        {"kernel": "fermionic-matsubara", "data": Data([1], [1j], re_error=1, im_error=2)},
        {"kernel": "laplace", "data": Data([0, 1], samples=[[1, 2], [2, 2], [4, 1]], eigenvalue_cut="1e-9")},
        {"constraints": [("omega^2", 5), ([1, 0, 0], "1/7")], "entropy": "br"},
        {"alpha": Alpha(rule="bryan", grid=[1, 2], prior="1/alpha", measure="sum")},
        {"search": Search("fourier", period="2*pi", coefficients=[1, 0.1]), "alpha": "1/3"},
        {"models": (Model(), Model("omega", norm=3)), "search": Search("svd", "grow", tolerance=0.5)},
    ],
)
def test_writing_loses_nothing(fields, tmp_path):
    problem = Problem(omega=GRID, **fields)
    refmem.save_problem(problem, tmp_path / "a.toml")
    assert refmem.load(tmp_path / "a.toml") == problem
    refmem.save_problem(refmem.load(tmp_path / "a.toml"), tmp_path / "b.toml")
    assert (tmp_path / "a.toml").read_bytes() == (tmp_path / "b.toml").read_bytes()


def test_a_function_is_written_as_a_table(tmp_path):
    problem = Problem(lambda x, w: mpmath.sqrt(x + w), GRID, Data([1]), mpmath.exp, [(mpmath.cos, 0)])
    refmem.save_problem(problem, tmp_path / "p.toml")
    written = tomllib.loads((tmp_path / "p.toml").read_text(), parse_float=F)
    assert abs(written["kernel"]["matrix"][0][0] ** 2 - 2) < F(1, 10**190)
    assert float(written["model"]["values"][0]) == np.e
    assert refmem.load(tmp_path / "p.toml").is_estimated


def test_grid_model_and_kernel_from_files(load):
    text = """
        omega = { file = "m", column = 1 }
        model = { file = "m" }
        kernel = { type = "matrix", file = "k", skip = 1 }
        data = { x = [0] }
    """
    problem = load(text, m="omega m\n2 0.2\n1 0.1\n", k="1 2 3\n7 8\n")
    assert (problem.omega.values, problem.model.values) == ((1, 2), (F(1, 10), F(1, 5)))
    assert problem.kernel.matrix == ((7, 8),)
    with pytest.raises(InputError, match=r"line 2: ω = 2\.5 is not the grid's 2"):
        load(OMEGA + '[model]\nfile = "m"', m="1 1\n2.5 1\n3 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "omega: is missing"),
        ("digit = 3\n" + OMEGA, "did you mean 'digits'"),
        (OMEGA + "digits = 3", r"digits.*above the first table"),
        (OMEGA + "[entropy]\ntyp = 1", r"\[entropy\]: 'typ' is not known; did you mean 'type'"),
        (OMEGA + "[constraint]\nvalue = 1", r"\[\[constraint\]\]"),
        (OMEGA + "[[constraint]]\nformula = 1", "constraint.value: is missing"),
        (OMEGA + "values = [1]", "either min or values"),
        (OMEGA.replace("count = 3", ""), "omega.count: is missing"),
        (OMEGA.replace("3\nc", "pi\nc"), r"p\.toml: .*line 3"),
        (OMEGA.replace("3\nc", "nan\nc"), "omega.max: nan is not a finite"),
        (OMEGA.replace("3\nc", "1e1000000000000\nc"), "omega.max: the exponent"),
        (OMEGA.replace("count = 3", "count = 1_000_000_000_000"), "omega.count: must be a whole number"),
        ("digits = 1099511627776\n" + OMEGA, "digits: must be a whole number from 1 to 2000"),
        ('kernel = "laplace"\n' + OMEGA, r"write \[kernel\]"),
        (OMEGA + "[data]\nx = [1]", "data need a kernel"),
        ("a." * 100_000 + "a = 1", "at most two dots"),
        ("a = " + "[" * 5000, "not a TOML problem file"),
    ],
    ids=lambda value: value[-20:],
)
def test_mistakes_name_their_key(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
