import subprocess
import sys


def test_a_plain_solve_imports_no_heavy_library():
    code = "import sys; from refmem.cli import main; main(['solve', 'few-points']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert "flint" in modules and not {"scipy", "matplotlib", "numba"} & set(modules)
