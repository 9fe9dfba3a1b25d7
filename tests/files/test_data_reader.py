import itertools
import os
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest

from refmem import Data, InputError
from refmem.methods.inputs import float_inputs

ROWS = ["0 5 0.1", "0.5 4 0.2", "1 3 0.3", "1 2 0.4"]
TABLE = "\n".join(ROWS)
MATSUBARA = 'type = "fermionic-matsubara"\nbeta = 2'
POINTS = "x = [0, 1, 2]\nvalue = [3, 2, 1]\n"
COVARIANCE = ((4, 1, 0), (1, 5, 2), (0, 2, 6))


def test_rows_in_any_order_give_the_same_problem(read):
    expected = Data([0, 1], [5, 2], ["0.1", "0.4"])
    for rows in itertools.permutations(ROWS):
        assert read('file = "d"\nstride = 2', d="\n".join(rows)).data == expected


def test_range_comes_before_stride_and_hides_faults(read):
    text = "0 nan 0\n" + "".join(f"{x} 1 0.5\n" for x in range(1, 9))
    assert read('file = "d"\nrange = [2, 7]\nstride = 2', d=text).data.x == (2, 4, 6)


def test_everything_else_follows_the_rows_of_the_file(read):
    files = {"d": "2 1\n0 3\n1 2", "e": "0.3\n0.1\n0.2", "c": "6 0 2\n0 4 1\n2 1 5"}
    kernel = 'type = "matrix"\nmatrix = [[2, 2, 2], [0, 0, 0], [1, 1, 1]]'
    problem = read('file = "d"\nerror_file = "e"', kernel, **files)
    assert problem.data == Data([0, 1, 2], [3, 2, 1], ["0.1", "0.2", "0.3"])
    assert [row[0] for row in problem.kernel.matrix] == [0, 1, 2]
    assert read('file = "d"\ncovariance = "c"').data.covariance == COVARIANCE


def test_an_error_file_with_x_is_paired_by_it(read):
    keys = 'file = "d"\nerror_file = "e"\nerror_columns = ["x", "error"]'
    assert read(keys, d="1 5\n0 6", e="0.0 0.5\n1.0 0.25").data == Data([0, 1], [6, 5], [0.5, 0.25])
    with pytest.raises(InputError, match="no row for x = 1"):
        read(keys, e="0 0.5\n2 0.25")


def test_five_columns_need_names(read):
    with pytest.raises(InputError, match=r"5 columns.*data\.columns"):
        read(kernel=MATSUBARA, d="0 1 2 3 4")
    data = read('file = "d"\ncolumns = ["n", "re", "re_error", "im", "im_error"]', MATSUBARA).data
    assert (data.n, data.value, data.error) == ((0,), (1, 3), (2, 4))


def test_a_header_with_our_names_gives_the_columns(read):
    assert read(d="error,x,value\n0.5,1,2.0").data == Data([1], [2], ["0.5"])


def test_complex_npy_without_an_axis(read, tmp_path):
    np.save(tmp_path / "g.npy", [3 - 1j, 2.5 - 2j])
    np.save(tmp_path / "e.npy", [0.5, 0.25])
    keys = 'file = "g.npy"\nerror_file = "e.npy"\nsubtract = 2.1\n'
    with pytest.raises(InputError, match=r"n = \{ min = 0, max = 1, count = 2 \}"):
        read(keys, MATSUBARA)
    data = read(keys + "n = { min = 0, max = 1, count = 2 }", MATSUBARA).data
    assert data == Data(n=[0, 1], re=["0.9", "0.4"], im=[-1, -2], error=[0.5, 0.25])


def test_x_in_units_of_beta(read):
    data = read('file = "d"\nx_unit = "beta"\nrange = [1, 8]', 'type = "cosh"\nbeta = 8', d=TABLE).data
    assert data.x == (4, 8, 8)


def test_tagged_samples(read):
    text = "pi 1 9 2\nrho 7 7\npi 2 9 2\npi 3 9 5\n"
    data = read('samples = "s"\ntag = "pi"\nx = [0, 1, 2]\nstride = 2', s=text).data
    assert (data.value, data.covariance) == ((2, 3), ((F(1, 3), F(1, 2)), (F(1, 2), 1)))
    assert read('samples = "s"\nx = [0, 2]', s="pi 1 2\npi 2 2\npi 3 5").data == data
    with pytest.raises(InputError, match=r"tags pi, rho; choose one with data\.tag"):
        read('samples = "s"\nx = [0]', s="pi 1\nrho 2\npi 3\n")


@pytest.mark.parametrize(
    "text",
    [
        "4 1 0\n1 5 2\n0 2 6",
        "0 0 4\n0 1 1\n1 1 5\n1 2 2\n2 2 6",
        "".join(f"{i + 1} {j + 1} {COVARIANCE[i][j]}\n" for i in (2, 0, 1) for j in range(3)),
    ],
)
def test_covariance_as_a_matrix_or_triplets(read, text):
    assert read(POINTS + 'covariance = "c"', c=text).data.covariance == COVARIANCE
    assert read(POINTS + 'covariance = "c"\nstride = 2').data.covariance == ((4, 0), (0, 6))


def test_an_asymmetric_covariance_is_averaged_only_on_request(read):
    with pytest.raises(InputError, match=r"not symmetric.*symmetrize"):
        read(POINTS + 'covariance = "c"', c="4 0.5 0\n1.5 5 2\n0 2 6")
    assert read(POINTS + 'covariance = "c"\nsymmetrize = true').data.covariance == COVARIANCE


@pytest.mark.parametrize(
    ("keys", "text", "message"),
    [
        ("", "# t\n1 1 0.1\n0 1 0\n", r"d, line 3: the error 0 at x = 0 .*data\.min_error"),
        ("min_error = 1", "1 1 -0.1\n", "d, line 1: the error -0.1"),
        ("", "9 1 0.1\n0 1 0.1\n", r"d, line 1: τ = 9 is outside \[0, β = 2\]"),
        ("", "0 1 2\n" + TABLE.replace(" 0.", " 0.0"), r"numeric header.*data\.skip = 1"),
        ("", "tau err Sxx\n" + TABLE, "headed 'err' would be read as value"),
        ("error = 0.1", TABLE, r"ambiguous; set data\.columns"),
        ("error = [1, 2]", "0 1\n1 1\n2 1", "data.error: has 2 entries but .* has 3"),
        ('columns = ["x", "value"]', TABLE, "has 3 columns but data.columns names 2"),
        ('columns = ["x", "valu", "-"]', TABLE, "did you mean 'value'"),
        ('columns = ["x", "re", "im"]', TABLE, "kernel is real"),
        ("range = [5, 6]", TABLE, "keeps no row; x runs from 0 to 1"),
        ("strid = 2", TABLE, "did you mean 'stride'"),
        ('error_file = "nowhere"', "0 1", "nowhere: cannot read it"),
        ("covariance = [[1, 0], [0, 1]]", "0 1\n1 1\n2 1", "is for 2 data but there are 3"),
    ],
)
def test_mistakes_are_named(read, keys, text, message):
    with pytest.raises(InputError, match=message):
        read(f'file = "d"\n{keys}', 'type = "fermionic"\nbeta = 2', d=text)


FIVE = 'columns = ["x", "re", "re_error", "im", "im_error"]'
PUBLIC = [
    ("triqs_srvo3_gtau.dat", 'type = "fermionic"\nbeta = 37.5', "", (1,)),
    ("alps_U2_Gomegain.dat", MATSUBARA, FIVE, (1, 3)),
    ("alps_bosonic.dat", 'type = "bosonic-matsubara"', 'columns = ["x", "value", "error", "-", "-"]', (1,)),
    ("omegamaxent_greenUp.dat", MATSUBARA, "", (1, 2)),
    ("spm_boson_Gtau.in", 'type = "bosonic"\nbeta = 100', 'x_unit = "beta"', (1,)),
]


@pytest.mark.skipif("REFMEM_PUBLIC_DATA" not in os.environ, reason="REFMEM_PUBLIC_DATA names no folder")
@pytest.mark.parametrize(("name", "kernel", "keys", "columns"), PUBLIC)
def test_public_files_read_as_numpy_reads_them(read, name, kernel, keys, columns):
    path = Path(os.environ["REFMEM_PUBLIC_DATA"], name).resolve()
    data = read(f"file = '{path}'\n{keys}", kernel).data
    assert np.array_equal(np.array(data.value, dtype=float), np.loadtxt(path)[:, columns].T.ravel())


def test_a_matrix_kernel_needs_no_points(read):
    kernel = 'type = "matrix"\nmatrix = [[1, 2, 3], [2, 4, 7]]'
    assert read("value = [5, 6]\nerror = 1", kernel).data == Data([0, 1], [5, 6], 1)
    assert read("", kernel).data == Data([0, 1])


def test_real_parts_alone_are_the_values_of_a_real_kernel(read):
    keys = 'file = "d"\ncolumns = ["x", "re", "re_error", "-", "-"]'
    assert read(keys, 'type = "bosonic-matsubara"', d="0 5 0.5 0 1").data == Data([0], [5], ["0.5"])
    with pytest.raises(InputError, match="both re and im"):
        read(keys, MATSUBARA)


def test_a_file_given_as_the_error_points_to_its_key(read):
    with pytest.raises(InputError, match=r"err\.dat is a file.*data\.error_file"):
        read('file = "d"\nerror = "err.dat"', **{"d": "0 1", "err.dat": "0.5"})


def test_a_header_in_other_words_gives_the_columns(read):
    assert read(d="tau,dG,G(tau)\n1,0.5,2.0").data == Data([1], [2], ["0.5"])
    assert read(d="tau,G,run,error\n1,2.0,first,0.5").data == Data([1], [2], ["0.5"])
    data = read(kernel='type = "fermionic-matsubara"', d="# wn ReG err ImG err\n1 2 0.5 -3 0.25").data
    assert data == Data([1], re=[2], im=[-3], re_error=[0.5], im_error=[0.25])
    with pytest.raises(InputError, match=r"header has error where data\.columns has \"value\""):
        read('file = "d"\ncolumns = ["x", "value", "-"]', d="x error value\n1 0.5 2")
    with pytest.raises(InputError, match="square root"):
        read(d="tau G variance\n1 2 0.5")


def test_a_third_column_that_is_no_error_needs_its_name(read):
    with pytest.raises(InputError, match="as large as the values"):
        read(d="0 0.6 0.4\n1 0.1 0.1\n2 0.4 0.6")
    with pytest.raises(InputError, match=r'\["x", "im", "error"\]'):
        read(kernel='type = "fermionic-matsubara"', d="1 -0.5 0.01\n3 -0.3 0.01\n5 -0.2 0.01")


@pytest.mark.parametrize("text", ["1 0 5\n1 1 4\n\n2 0 3\n2 1 2", "1 0 5\n2 0 3\n1 1 4\n2 1 2"])
def test_blocks_one_under_another_or_interleaved(read, text):
    keys = 'file = "d"\ncolumns = ["-", "x", "value"]\n'
    with pytest.raises(InputError, match=r"2 times.*data\.block"):
        read(keys, d=text)
    assert read(keys + "block = 2").data == Data([0, 1], [3, 2])
    assert read(keys + 'block = "all"').data == Data([0, 0, 1, 1], [3, 5, 2, 4])


def test_mirrored_frequencies_count_once(read):
    kernel, text = 'type = "fermionic-matsubara"', "-3 1 2\n-1 3 4\n1 3 -4\n3 1 -2"
    assert read(kernel=kernel, d=text).data == Data([1, 3], re=[3, 1], im=[-4, -2])
    assert read('file = "d"\ncolumns = ["x", "-", "im"]', kernel).data == Data([1, 3], [-4, -2])
    with pytest.raises(InputError, match=r"not the conjugates.*data\.range"):
        read(kernel=kernel, d=text.replace("-3 1", "-3 1.1"))
    assert len(read('file = "d"\nrange = [-3, 3]', kernel).data) == 4


def test_frequencies_must_belong_to_beta(read):
    text = "1.5708 0 -1\n4.7124 0 -0.5"
    assert len(read(kernel=MATSUBARA, d=text).data) == 2
    with pytest.raises(InputError, match=r"line 1: 1\.5708 is not an odd multiple of π/β for β = 2\.1"):
        read(kernel=MATSUBARA + ".1")


def test_the_imaginary_part_alone_has_the_lower_half_of_the_kernel(read):
    alone = read("n = [0, 1]\nim = [-1, -0.5]\nim_error = 0.5", MATSUBARA)
    both = read("n = [0, 1]\nre = [0, 0]\nim = [-1, -0.5]\nerror = 0.5", MATSUBARA)
    assert (alone.kernel.type, alone.data) == (
        "fermionic-matsubara-im",
        Data(n=[0, 1], value=[-1, -0.5], error=0.5),
    )
    assert np.array_equal(float_inputs(alone).kernel, float_inputs(both).kernel[2:])


def test_the_advice_of_a_message_works(read):
    with pytest.raises(InputError, match=r'such as \["x", "value", "-"\]'):
        read('file = "d"\ncovariance = "c"', d=TABLE, c="1")
    with pytest.raises(InputError, match=r"x = \{ min = 0, max = 10, count = 3 \}"):
        read(kernel='type = "fermionic"\nbeta = 10\n', data="value = [3, 1, 2]")
