"""A real Dask cluster on this machine."""

import os
import shutil
import signal
import sys

import pytest

import refmem
from refmem.cli import main
from refmem.cli.common import pool
from refmem.files.locations import locate

CASES = ["few-points", "one-point", "svd-matrix"]


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", [["scan", "few-points"], ["golden", "generate", *CASES]])
def test_a_cluster_writes_the_same_bytes(cluster, command, tmp_path):
    assert main([*command, "-o", str(tmp_path / "here")]) == 0
    assert main([*command, "-o", str(tmp_path / "there"), "--scheduler", cluster.scheduler_address]) == 0
    assert contents(tmp_path / "here") == contents(tmp_path / "there") != {}


def test_a_cluster_verifies_and_finds_a_wrong_digit(cluster, tmp_path):
    scheduler = ["--scheduler", cluster.scheduler_address]
    assert main(["golden", "verify", *CASES, *scheduler]) == 0
    rho = shutil.copytree(locate("few-points"), tmp_path / "case") / "rho.txt"
    rho.write_text(rho.read_text().replace("77", "78", 1))
    assert main(["golden", "verify", str(rho.parent), *scheduler]) == 1


def test_the_work_of_a_killed_worker_is_done_again(cluster, tmp_path):
    distributed, mark = pytest.importorskip("distributed"), tmp_path / "killed"

    class DieOnce(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **details):
            if finish == "executing":
                try:
                    mark.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    command = ["scan", "few-points", "-o"]
    with distributed.Client(cluster) as client:
        client.register_plugin(DieOnce())
        assert main([*command, str(tmp_path / "there"), "--scheduler", cluster.scheduler_address]) == 0
    assert main([*command, str(tmp_path / "here")]) == 0
    assert mark.exists() and contents(tmp_path / "here") == contents(tmp_path / "there")


def test_the_scoreboard_is_the_same_on_a_cluster(cluster):
    import scoreboard

    cases = refmem.select_cases(name=["few-points"])
    with pool(cluster.scheduler_address) as executor:
        assert list(executor.map(scoreboard.score, cases)) == list(map(scoreboard.score, cases))


def test_without_dask_the_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["scan", "few-points", "--scheduler", ""]) == refmem.InputError.exit_status
    assert "refmem[dask]" in capsys.readouterr().err


def test_an_empty_address_starts_no_cluster(capsys):
    pytest.importorskip("distributed")
    assert main(["scan", "few-points", "--scheduler", ""]) == refmem.InputError.exit_status
    assert "is empty" in capsys.readouterr().err
