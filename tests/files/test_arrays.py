import gzip
import sys
from fractions import Fraction as F

import numpy as np
import pytest

from refmem import Data, InputError, limits
from refmem.files.problem_reader import parse_problem
from refmem.files.starting.template import first_problem

EXPECTED = Data([0, 1, 2], [4, 2, 1], [0.25, 0.25, 0.5])
TAU, G, ERROR = np.array([EXPECTED.x, EXPECTED.value, EXPECTED.error], dtype=float)
MATSUBARA = 'type = "fermionic-matsubara"\nbeta = 2.5'


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


def test_gzip(read):
    packed = gzip.compress(b"0 4 0.25\n1 2 0.25\n2 1 0.5\n")
    assert read(d=packed).data == EXPECTED
    with pytest.raises(InputError, match="cannot unpack it as gzip"):
        read(d=packed[:-9])


def test_npz_by_its_names_or_by_dataset(read, tmp_path):
    np.savez(tmp_path / "a.npz", error=ERROR, G=G, tau=TAU)
    assert read('file = "a.npz"').data == EXPECTED
    np.savez(tmp_path / "b.npz", a=TAU, b=np.einsum("ij,k", [[1, 0], [0, 2]], G / 2), c=ERROR)
    with pytest.raises(InputError, match=r"b \(2, 2, 3\).*data\.dataset"):
        read('file = "b.npz"')
    keys = 'file = "b.npz"\ndataset = ["a", "b", "c"]\n'
    with pytest.raises(InputError, match=r'component = \[0, 0, ":"\]'):
        read(keys)
    assert read(keys + 'component = [1, 1, ":"]').data == EXPECTED
    with pytest.raises(InputError, match="does not fit the shape"):
        read(keys + 'component = [2, 1, ":"]')


def test_a_covariance_from_the_same_archive(read, tmp_path):
    np.savez(tmp_path / "a.npz", table=[TAU, G], cov=np.diag(ERROR))
    keys = 'file = "a.npz"\ndataset = "table"\ntranspose = true\ncovariance = "a.npz"\ncovariance_dataset = "cov"'
    assert read(keys).data == Data(TAU, G, covariance=np.diag(ERROR))


def test_pickles_are_refused(read, tmp_path):
    np.savez(tmp_path / "a.npz", g=np.array([{}]))
    with pytest.raises(InputError, match=r"cannot read it as a \.npz"):
        read('file = "a.npz"')


def test_bombs_are_refused_unpacked(read, tmp_path, monkeypatch, h5py):
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    np.savez_compressed(tmp_path / "a.npz", g=np.zeros(20_000))
    (tmp_path / "a.gz").write_bytes(gzip.compress(b" " * 100_001))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("g", (10**6, 10**6), float, chunks=(10, 10))
    for name in ("a.npz", "a.gz", "a.h5"):
        with pytest.raises(InputError, match="limit of 100,000"):
            read(f'file = "{name}"')


def test_hdf5_reads_no_other_file(read, tmp_path, h5py):
    G.tofile(tmp_path / "raw")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("g", (3,), float, external=[(str(tmp_path / "raw"), 0, 24)])
    with pytest.raises(InputError, match="in another file"):
        read('file = "a.h5"')


def test_hdf5_without_h5py_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"refmem\[hdf5\]"):
        read(d=b"\x89HDF\r\n\x1a\n")


def save_triqs(file, name, values, mesh_format, statistic="F", is_old=False, positive_only=False):
    """As TRIQS does: 1.4 tags the function and has a `domain`; later versions tag the mesh."""
    group = file.create_group(name)
    group["data"] = np.stack([values.real, values.imag], axis=-1)
    group["data"].attrs["__complex__"] = "1"
    mesh = group.create_group("mesh")
    mesh["positive_freq_only"] = int(positive_only)
    domain = mesh.create_group("domain") if is_old else mesh
    domain["beta"], domain["statistic"] = 2.5, np.bytes_(statistic)
    if is_old:
        group.attrs["TRIQS_HDF5_data_scheme"] = np.bytes_(f"Gf{mesh_format}")
    else:
        mesh.attrs["Format"] = f"Mesh{mesh_format}"


@pytest.mark.parametrize("is_old", [False, True])
def test_triqs_frequencies(read, tmp_path, h5py, is_old):
    values = np.array([2 + 0.5j, 1 + 1j, 1 - 1j, 2 - 0.5j])[:, None, None] * np.diag([3, 1])
    with h5py.File(tmp_path / "a.h5", "w") as file:
        save_triqs(file, "G/up", values, "ImFreq", is_old=is_old)
        save_triqs(file, "G/down", values[2:], "ImFreq", is_old=is_old, positive_only=True)
    with pytest.raises(InputError, match=r"G/down \(2, 2, 2\), G/up \(4, 2, 2\); name one"):
        read('file = "a.h5"', MATSUBARA)
    for block in ("up", "down"):
        keys = f'file = "a.h5"\ndataset = "G/{block}"\ncomponent = [1, 1]'
        assert read(keys, MATSUBARA).data == Data(n=[0, 1], re=[1, 2], im=[-1, -0.5])
    for kernel in (MATSUBARA.replace("2.5", "3"), MATSUBARA.replace("fermionic", "bosonic")):
        with pytest.raises(InputError, match=r"fermionic function of frequency at β = 2\.5"):
            read(keys, kernel)


def test_triqs_times(read, tmp_path, h5py):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        save_triqs(file, "G", -G[:, None, None] + 0j, "ImTime")
    assert read('file = "a.h5"', 'type = "fermionic"\nbeta = 2.5').data == Data([0, F(5, 4), F(5, 2)], -G)


def test_init_takes_the_kernel_from_a_triqs_mesh(tmp_path, h5py):
    nu = 2 * np.pi / 2.5 * np.arange(-7, 8)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        save_triqs(file, "chi", 4 / (4 + nu**2) + 1e-5j * nu, "ImFreq", "B")
    problem = parse_problem(
        first_problem(tmp_path / "a.h5", tmp_path, {}, {"error": "1e-4"})[0], "p", tmp_path
    )
    assert (problem.kernel.type, problem.kernel.beta) == ("bosonic-matsubara", F(5, 2))
    assert problem.data.n == tuple(range(8))
