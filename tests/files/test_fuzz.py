"""Whatever is in a file, nothing comes out but a problem, a result or an InputError."""

import json
import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

import refmem
from refmem.files.problem_reader import parse_problem
from refmem.files.problem_writer import problem_text
from refmem.files.starting.template import first_problem

ROUNDS = int(os.environ.get("REFMEM_FUZZ_ROUNDS", "200"))
TABLES = {
    "kernel": {"type": '"fermionic"', "beta": "4", "scale": "-1"},
    "omega": {"min": "1", "max": "3", "count": "3", "weights": '"rectangle"'},
    "data": {"file": '"d"', "range": "[0, 3]"},
    "model": {"formula": '"1/(omega + 9)"'},
    "[constraint]": {"formula": '"omega"', "value": "1"},
    "[models]": {"values": "[1, 2, 3]"},
    "entropy": {"type": '"shannon"'},
    "alpha": {"rule": '"bryan"', "grid": "[1, 2]"},
    "search": {"space": '"fourier"', "size": "2"},
    "sampling": {"seed": "1"},
}
KEYS = {
    "": "digits floor description difficulty estimated models constraint model alpha data",
    "kernel": "formula matrix file skip decimal",
    "omega": "values file column spacing",
    "data": "x n value re im error re_error im_error columns skip stride subtract x_unit covariance samples "
    "tag min_error eigenvalue_cut opposite_sign error_file error_columns "
    "covariance_format symmetrize decimal block dataset component transpose sample_layout resampling skip_columns",
    "model": "values file column norm",
    "[constraint]": "values file",
    "entropy": "order",
    "alpha": "value target prior measure offset",
    "search": "period tolerance coefficients",
    "sampling": "vary count shape",
}
WORDS = ["", "d", ".", ",", "\0", "pi", "beta", "x", "1/0", "log", "matrix", "formula", "grow", "triplets"]
LISTS = [[], [[]], [1], [1, 2, 3], [3, "pi", "1e400"], np.eye(3).tolist(), [[1], [2, 3]], [[[1]]]]
COLUMNS = [["x", "-", "-"], ["n", "re", "im"], ["-", "-", "error"], ["-", "-", "-"]]
VALUES = [
    *("0", "1", "-1", "2", "0.5", "1e-400", "1e400", "1e9999", "nan", "-inf", "true", "1979-05-27"),
    *map(json.dumps, [*WORDS, "fermionic-matsubara", "laplace", "thermal", "renyi", *LISTS, *COLUMNS]),
    *("{}", "[{}]", "{ min = [] }", "{ where = 1 }", "{ min = 1, max = 3, count = 3 }"),
    *("[{ min = 1, max = 3, count = 3 }]", '{ min = 1, max = "pi", count = 3, spacing = "log" }'),
]
DATA = b"# beta = 4\ntau,G,error\n0.0,-0.5,1e-3\n1.5,-0.25,2D-3\n3,-0.3,0.001\n"
SCRAPS = [
    *(bytes([byte]) for byte in b"\0\n\r\t ,;|.\"'()#!-+eDj019\xff"),
    b"nan",
    b"e999",
    b"e99999",
    b"(1,2)",
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        content = content[:start] + rng.choice([b"", *SCRAPS]) + content[start + rng.choice([0, 0, 1, 9]) :]
    return content


def test_problem_files(tmp_path):
    (tmp_path / "d").write_bytes(DATA)
    rng, accepted = random.Random(1), 0
    for _ in range(3 * ROUNDS):
        tables = {name: dict(keys) for name, keys in {"": {}, **TABLES}.items()}
        if rng.random() < 0.4:
            tables["data"] = {"x": "[1, 2, 3]", "value": "[-1, -2, -3]"}
        for name in rng.choices([*tables, *["data"] * 6], k=rng.randint(1, 3)):
            key = rng.choice([*TABLES.get(name, ()), *KEYS.get(name, "").split()])
            tables[name][key] = rng.choice(VALUES)
            if rng.random() < 0.3:
                del tables[name][rng.choice(list(tables[name]))]
        text = "".join(
            f"[{name}]\n" * bool(name) + "".join(f"{key} = {value}\n" for key, value in keys.items())
            for name, keys in tables.items()
            if keys
        )
        try:
            problem = parse_problem(text, "p", tmp_path)
        except refmem.InputError:
            continue
        accepted += 1
        assert parse_problem(problem_text(problem), "p") == problem
    assert accepted > ROUNDS / 20


@pytest.mark.parametrize("seed", ["text", "tags", "triplets", "npy"])
def test_tables(read, tmp_path, seed):
    np.save(tmp_path / "a.npy", [[0, 1, 0.1], [1, 0.5, 0.1]])
    content, keys = {
        "text": (DATA, 'file = "d"'),
        "tags": (b"a 1 2\na 2 2.5\na 4 1\na 0 0\n", 'samples = "d"\nx = [0, 1]'),
        "triplets": (b"0 0 1\n0 1 0.5\n1 0 0.5\n1 1 2\n", 'covariance = "d"\nx = [0, 1]\nvalue = [1, 1]'),
        "npy": ((tmp_path / "a.npy").read_bytes(), 'file = "d"'),
    }[seed]
    assert read(keys, d=content).data.value
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        with suppress(refmem.InputError):
            read(keys, d=mutated(content, rng))
        with suppress(refmem.InputError):
            first_problem(tmp_path / "d", tmp_path, {}, {})


def test_result_folders(folder, basis):
    rng, path = random.Random(2), folder / "manifest.json"
    original = path.read_text()
    places = list(re.finditer(r'"[^"]*"|\d+|\[\]', original))
    odd = [
        None,
        True,
        -1,
        0,
        2**31 - 1,
        10**30,
        0.5,
        "",
        "..",
        "\0",
        "\ud800",
        "scan",
        [],
        [[]],
        {},
        {"a": 1},
    ]
    for _ in range(ROUNDS):
        place = rng.choice(places)
        text = original[: place.start()] + json.dumps(rng.choice(odd)) + original[place.end() :]
        path.write_bytes(text.encode() if rng.random() < 0.7 else mutated(original.encode(), rng))
        with suppress(refmem.InputError):
            if all(refmem.verify(folder)):
                assert refmem.load_result(folder).arrays == basis.arrays
