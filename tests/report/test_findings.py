import io
import subprocess
import sys

import matplotlib
import pytest

import refmem


@pytest.fixture(scope="module")
def truth():
    return refmem.svd(refmem.load("few-points").replace(digits=34))


def test_names_stay_text_in_the_report(truth):
    page = refmem.audit_svd(truth, {"<script>$\\bad{$": "gesdd"}).html()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert page.index("Verdict") < page.index("<img") < page.index("<table")
    assert "http" not in page.replace(page[page.index("base64,") : page.index("<h2>Tables")], "")


def test_the_titles_fit_the_picture_of_a_single_backend(truth):
    figure = refmem.audit_svd(truth, "gesdd").figure()
    figure.draw_without_rendering()
    assert figure.get_tightbbox().x1 <= figure.get_figwidth()


def test_only_a_figure_imports_matplotlib():
    script = (
        "import sys, refmem; refmem.Oracle; refmem.sweep_svd; print(refmem.audit_svd('one-point'));"
        "refmem.audit_spectrum('one-point', 'bryan').as_json(); sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-X", "utf8", "-c", script]).returncode == 0


@pytest.mark.parametrize("draw", [refmem.plot, lambda truth: refmem.audit_svd(truth, "gesdd").figure()])
def test_the_users_style_has_no_say(truth, draw):
    def picture():
        content = io.BytesIO()
        draw(truth).savefig(content, format="png")
        return content.getvalue()

    usual = picture()
    theirs = {"text.usetex": True, "font.size": 30, "xtick.major.size": 20, "savefig.transparent": True}
    with matplotlib.rc_context(theirs):
        assert picture() == usual and matplotlib.rcParams["text.usetex"]
