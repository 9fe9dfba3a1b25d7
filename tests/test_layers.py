import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "refmem"
LEVELS = [
    "arithmetic",
    "problem",
    "solvers proof",
    "reference",
    "sampling",
    "files",
    "backends",
    "audit",
    "report",
    "cli",
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names.split()}


@pytest.mark.parametrize("layer", LEVEL)
def test_imports_point_down(layer):
    """In particular, no proof leans on a solver."""
    nodes = [
        node for path in (PACKAGE / layer).glob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]
    modules = [
        node.module.split(".") for node in nodes if isinstance(node, ast.ImportFrom) and not node.level
    ]
    imported = {parts[1] for parts in modules if parts[0] == "refmem" and len(parts) > 1} & LEVEL.keys()
    assert {name for name in imported - {layer} if LEVEL[name] >= LEVEL[layer]} == set()
