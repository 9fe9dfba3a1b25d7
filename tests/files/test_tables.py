import io
import pickle
from fractions import Fraction as F

import numpy as np
import pytest

from refmem import InputError, limits
from refmem.files.tables import read_table

CLEAN = "0 -1.5 0.001\n0.1 2e-3 0.002\n0.2 3 0.003\n"
NUMBERS = ((0, F(-3, 2), F(1, 1000)), (F(1, 10), F(1, 500), F(1, 500)), (F(1, 5), 3, F(3, 1000)))


def npy(array, **options):
    file = io.BytesIO()
    np.save(file, array, **options)
    return file.getvalue()


@pytest.fixture
def table(tmp_path):
    def numbers(content, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t", "data", **options).numbers()

    return numbers


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(" ", gap) for gap in ("\t", ",", ", ", " , ", ";", "; ", " | ", "\xa0")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", " # why\n", " ! why\n", ";\n")),
        CLEAN.replace(" ", ",").replace("\n", ",,\n,,,,\n"),
        "".join('"' + line.replace(" ", '","') + '"\n' for line in CLEAN.splitlines()),
        "\ufeff" + CLEAN.rstrip(),
        "Run 5, second try\nbeta = 10\ntau G error\n-----\n" + CLEAN,
        "% one\n// two\n" + CLEAN,
        b"# \xb5s in Latin-1\n" + CLEAN.encode(),
        CLEAN.replace("2e-3", "+.2D-02").replace("-1.5", "−1.5").replace("0.2 3", "0.2 3."),
        "0 (-1.5,0.001)\n0.1 ( 2e-3 , 0.002 )\n0.2 (3+3e-3j)\n",
    ],
)
def test_spelling_does_not_change_the_numbers(table, text):
    assert table(text) == NUMBERS


def test_decimals_never_pass_through_a_float(table):
    long = "0." + "123456789" * 600
    assert table(f"{long[:41]} 1e-400 1.5-100") == ((F(long[:41]), F(1, 10**400), F(15, 10**101)),)
    assert table(long)[0][0].denominator == 10**5400


@pytest.mark.parametrize("gap", [" ", ";", "\t"])
def test_decimal_commas_need_their_key(table, gap):
    text = CLEAN.replace(".", ",").replace(" ", gap)
    with pytest.raises(InputError, match=r'line 1.*data\.decimal = ","'):
        table(text)
    assert table(text, decimal=",") == NUMBERS


def test_a_lone_comma_is_settled_either_way(table):
    with pytest.raises(InputError, match="two numbers or one"):
        table("1,5\n2,5\n")
    assert table("1,5\n2,5\n", decimal=",") == ((F(3, 2),), (F(5, 2),))
    assert table("1,5\n2,5\n", decimal=".") == ((1, 5), (2, 5))
    with pytest.raises(InputError, match="has a point"):
        table("1.200;2,5\n", decimal=",")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 37.5\n" + CLEAN, r"line 1: has 2 columns.*data\.skip = 1"),
        (CLEAN + "0.3 4\n", "line 4: has 2 columns"),
        (CLEAN.replace("2e-3", "NaN"), "line 2, column 2: NaN is not a finite"),
        (CLEAN.replace("2e-3", "1e99999"), "line 2, column 2: the exponent"),
        ("0,,1.5\n1,2,3\n", "line 1, column 2: is empty"),
        (CLEAN.encode("utf-16"), "save it as plain text in UTF-8"),
        ("x y z\n", "no rows of numbers"),
        ("\n" * (limits.TABLE_LINES + 1), "limit"),
        ("0," * (limits.TABLE_NUMBERS + 2), "numbers and words are past the limit"),
        ("1\n" + "1" * 10**6 + "x", "at most 40000 characters"),
        (npy(np.array([{}]), allow_pickle=True), "cannot read it as a .npy"),
        (npy(np.zeros((2, 2, 2))), r'data\.component = \[":", 0, 0\]'),
        (npy(np.arange(9.0))[:-5], "cannot read it as a .npy"),
        (npy(np.array([1, np.inf])), "row 2, column 1: inf"),
        (pickle.dumps([1.0]), "not UTF-8 text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_their_place(table, text, message):
    with pytest.raises(InputError, match=message):
        table(text)


@pytest.mark.parametrize("first", ["O 1 2", "0 NA NA", "#N/A 1 2", "*** *** ***", "0 1,200.5 2", "0 1 2 x"])
def test_a_damaged_first_row_is_not_taken_for_a_title(table, first):
    with pytest.raises(InputError, match="line 1"):
        table(f"{first}\n{CLEAN}")


def test_npy_gives_the_binary_values(table):
    assert table(npy(np.array([0.1 + 2j, 3]))) == ((F(0.1), 2), (3, 0))
    assert table(npy(np.asfortranarray([[1, 2], [3, 4]], dtype=">f4"))) == ((1, 2), (3, 4))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "t").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit"):
        read_table(tmp_path / "t")
    with pytest.raises(InputError, match="plain file"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "cell", ["-1.250(25)", "-12.50(25)e-1", "-1.25(0.025)", "-1.25 +- 0.025", "-1.25+/-25e-3", "-1.25 ± .025"]
)
@pytest.mark.parametrize("gap", [" ", ",", "; ", "\t"])
def test_a_value_with_its_error_makes_two_columns(table, cell, gap):
    assert table(f"0.5{gap}{cell}\n" * 2) == ((F(1, 2), F(-5, 4), F(1, 40)),) * 2


@pytest.mark.parametrize("cell", ["1.5-2e-1j", "(1.5-0.2j)", "1.5 - 0.2im", "(1.5,-0.2)"])
@pytest.mark.parametrize("gap", [" ", ",", "\t"])
def test_a_complex_number_makes_two_columns(table, cell, gap):
    assert table(f"0.5{gap}{cell}\n") == ((F(1, 2), F(3, 2), F(-1, 5)),)


@pytest.mark.parametrize(("first", "column"), [(",0.6,0.1", 1), ("0,0.6,", 3)])
def test_an_empty_cell_at_the_edge_is_no_header(table, first, column):
    with pytest.raises(InputError, match=f"line 2, column {column}: is empty"):
        table(f"tau,G,error\n{first}\n1,0.5,0.1\n2,0.4,0.1\n")
