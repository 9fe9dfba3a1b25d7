"""Runs of other codes on our own mock data. `python tests/support/mock_runs.py` makes the stored ones again."""

import shutil
import tempfile
from pathlib import Path

import programs
from programs import mock

from refmem.report.run import audit_run

STORED = Path(__file__).parents[1] / "backends/codes/runs"


def judged(*source, words="", **options):
    """The code's part of the JSON, for a run whose findings have those words."""
    (found,) = audit_run(*source, **options).as_json()["backends"].values()
    text = " ".join(found["findings"])
    assert words in text and "Inconsistent" not in text and "Not judged" not in text
    return found


def store(code, inputs, patterns, **settings):
    """Only the files that the audit reads."""
    with tempfile.TemporaryDirectory() as name:
        folder = getattr(programs, code)(Path(name), inputs, **settings)
        log = (folder / "log").read_text(encoding="utf-8").splitlines(keepends=True)
        (folder / "log").write_text("".join(line for line in log if "α" in line), encoding="utf-8")
        shutil.rmtree(STORED / code, ignore_errors=True)
        for path in (path for pattern in patterns.split() for path in folder.glob(pattern)):
            (target := STORED / code / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)


if __name__ == "__main__":
    store("alf", mock("fermionic", rows=11), "parameters g_dat *_cl* Default_used", Ndis=24)
    small = {"NFREQ": 40, "N_ALPHA": 14, "OMEGA_MAX": 6, "ALPHA_MAX": 100, "CUT": 0.1}
    store(
        "alps",
        mock("fermionic", -1),
        "in.param g.dat *spec.dat *maxspec_back.dat *prob.dat *chi2.dat",
        **small,
    )
    store("acflow", mock("fermionic", rows=11), "ac.toml g.data Aout.data chi2.data model.data log", nmesh=25)
    kept = ("*function_tem*", "*input_params*", "chi2*", "default*", "G_opt*", "error_G*", "moments*")
    results = " ".join(f"OmegaMaxEnt_final_result/{name}" for name in kept)
    inputs = mock("fermionic-matsubara", rows=40, noise="1e-4")
    store("omegamaxent", inputs, f"g.dat errors.dat {results}", step=0.15)
