"""A problem that asks for something else than the result gives is rejected, and not read in part."""

import pytest
from folders import changed, files_of, objection

from refmem.checker.folder import check
from refmem.checker.problem import Problem

BOUNDS = "bounds"


def with_line(files, old, new):
    text = files["problem.toml"].decode()
    return changed(
        files, "problem.toml", (text.replace(old, f"{old}\n{new}", 1) if old else text + new).encode()
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "key"),
    [
        ("entropy shannon", "", "[matrix]\nsize = 2", "matrix"),
        ("scan", "", "[matrix]\nsize = 2", "matrix"),
        ("entropy shannon", "[data]", "continuous = true", "data.continuous"),
        ("models", "[data]", "continuous = true", "data.continuous"),
        ("scan", "", '[search]\nspace = "fourier"', "search"),
        ("continuous basis", "", '[search]\nspace = "svd"\nsize = 9', "search"),
        (BOUNDS, "", '[entropy]\ntype = "plus-minus"', "entropy"),
        ("scan", "[omega]", "continuous = true", "no continuous form"),
        ("tall", "[omega]", "continuous = true", "only one axis"),
        ("tall", "[data]", "continuous = true", "only one axis"),
        ("continuous", "", "[preblur]\nwidth = 1", "no continuous form"),
        ("continuous", "", '[search]\nspace = "svd"', "needs one α and a grid"),
        ("fourier", "", '[[observable]]\nformula = "1"', "no error bars"),
    ],
)
def test_a_key_that_the_result_does_not_follow(name, old, new, key, monkeypatch):
    monkeypatch.setattr("refmem.checker.folder._DOUBLINGS", 0)
    assert key in objection(with_line(files_of(name), old, new))


@pytest.mark.parametrize(
    ("name", "new"),
    [
        ("tall", "[matrix]\nsize = 2"),
        ("scan", '[search]\nspace = "full"'),
        (BOUNDS, '[entropy]\ntype = "br"\n[preblur]\nwidth = 1\n[search]\nspace = "svd"'),
    ],
)
def test_a_key_on_which_the_answer_does_not_depend(name, new):
    assert not objection(with_line(files_of(name), "", new))


def test_bounds_rest_on_no_search_for_alpha():
    files = with_line(files_of(BOUNDS), "[alpha]", 'rule = "classic"')
    assert check(files.__getitem__).endswith("right to 8 digits")


def test_a_table_decides_no_tie_of_a_kernel_that_has_a_name():
    document = {"digits": 3, "omega": {"values": [0]}, "kernel": {"type": "laplace", "matrix": [[1]]}}
    assert Problem(document).rational_kernel is None


@pytest.mark.parametrize(("key", "entries"), [("value", [1]), ("value", [1, 2, 3, 4]), ("error", [1, 2])])
def test_a_list_of_data_is_not_repeated_or_cut_to_fit(key, entries):
    document = {
        "digits": 5,
        "kernel": {"type": "laplace"},
        "omega": {"values": [0, 1]},
        "data": {"x": [0, 1, 2], key: entries},
    }
    with pytest.raises(ValueError, match="wrong length"):
        Problem(document).column(key, "re", "im")
