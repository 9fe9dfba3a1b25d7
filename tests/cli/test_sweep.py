import json

import pytest

from refmem.cli import main


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("svd few-points --bits 24 64 --digits 10", "needs 64 bits for 3 good functions"),
        ("bryan one-point --bits 24 64 --digits 10", "needs 64 bits for 10 digits"),
        ("omega-min few-points --values -2 0", "as ω_min falls from 0 to -2"),
    ],
)
def test_each_sweep_gives_json_and_a_report(tmp_path, capsys, words, phrase):
    assert main(["sweep", *words.split(), "--json", "--report", str(tmp_path / "page.html")]) == 0
    assert phrase in json.loads(capsys.readouterr().out)["verdict"][0]
    assert phrase in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_worker_processes_give_the_same(capsys):
    outputs = []
    for jobs in ("1", "2"):
        assert main(["sweep", "svd", "few-points", "--bits", "24", "113", "--jobs", jobs]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
