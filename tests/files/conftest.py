import pytest

import refmem


@pytest.fixture
def read(tmp_path):
    """Load a problem from the lines of its [data], beside the files given by name."""

    def load(data='file = "d"', kernel='type = "laplace"', rest="", **files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        text = f"[kernel]\n{kernel}\n[omega]\nmin = 1\nmax = 3\ncount = 3\n[data]\n{data}\n{rest}"
        (tmp_path / "p.toml").write_text(text, encoding="utf-8")
        return refmem.load(tmp_path / "p.toml")

    return load


@pytest.fixture(scope="session")
def problem():
    return refmem.Problem(
        "laplace",
        refmem.Range(0, 4, 9),
        refmem.Data(["0.5", 1, 2], ["0.52", "0.3", "0.13"], "0.01"),
        alpha=2,
        digits=20,
        description="three points",
    )


@pytest.fixture(scope="session")
def basis(problem):
    return refmem.svd(problem)


@pytest.fixture
def folder(basis, tmp_path):
    refmem.save(basis, tmp_path / "case")
    return tmp_path / "case"
