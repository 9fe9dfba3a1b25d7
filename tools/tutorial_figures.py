"""Follow the tutorial in a temporary folder, and keep the pictures that its commands draw.

python tools/tutorial_figures.py
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

from doc_examples import ROOT, run_page

if __name__ == "__main__":
    docs = ROOT / "docs"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run_page(docs / "tutorial.md")
        for picture in Path().glob("*.png"):
            shutil.copy(picture, docs / "images" / f"tutorial-{picture.name}")
