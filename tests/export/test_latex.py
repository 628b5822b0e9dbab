import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from mfcgpe_dist import MFCGPEClassifier, MultiViewGPClassifier
from mfcgpe_dist.export.exporting import export_model
from mfcgpe_dist.export.latex_file import latex_formula
from mfcgpe_dist.gp.primitives import ADD, DIV, FIRST_INPUT, LOG, MIN, MUL, SQRT, SUB
from mfcgpe_dist.gp.trees import Node, formula
from mfcgpe_dist.recordings.simulation import AXES, Rig
from tests.export.harness import HOSTILE, ORDERS, QUICK, fitted, simulated

A, B, C = (Node(FIRST_INPUT + at) for at in range(3))
TREES = st.recursive(
    st.sampled_from([A, B, C]),
    lambda trees: st.builds(Node, st.sampled_from([ADD, SUB, MUL, DIV]), st.tuples(trees, trees)),
    max_leaves=40,
)


class Spelled(str):
    """Arithmetic that records its own order."""


for _name in ("add", "sub", "mul", "truediv"):
    setattr(Spelled, f"__{_name}__", lambda a, b, name=_name: Spelled(f"{name}({a},{b})"))


@given(TREES, TREES, TREES)
def test_a_formula_is_bracketed_as_the_tree_computes(first, second, third):
    tree = Node(DIV, (first, Node(MUL, (second, third))))
    text = re.sub(r"\\(left|right|bigl|bigr)", "", latex_formula(tree, "abc"))
    text = text.replace(r"\cdot", "*").replace(r"\mathbin{/}", "/").replace(r"\frac", "div")
    text = text.replace("}{", ",").replace("{", "(").replace("}", ")")
    scope = {name: Spelled(name) for name in "abc"} | {"div": lambda a, b: a / b}
    assert eval(text, scope) == eval(formula(tree, "abc"), scope)


def test_protected_functions_show_their_absolute_values():
    tree = Node(MIN, (Node(LOG, (A,)), Node(SQRT, (B,))))
    text = re.sub(r"\\(left|right|allowbreak)| ", "", latex_formula(tree, "ab"))
    assert text == r"\min(\ln\lverta\rvert,\lvertb\rvert^{1/2})"


@pytest.fixture(scope="module", params=["paper", "robust", "channels", "table"])
def model(request):
    operators = ["sqrt", "log", "abs", "min", "max"]
    if request.param == "channels":
        windows, faults = simulated(512, 6, rig=Rig(axes=AXES))
        estimator = MFCGPEClassifier(12_000, **ORDERS, **QUICK)
        model = estimator.fit(windows, np.array(HOSTILE)[faults], rpm=1800).model_
        channels = dict(zip(HOSTILE[1:], ("m/s²", None, HOSTILE[3]), strict=True))
        return replace(model, frame=replace(model.frame, channels=channels))
    if request.param != "table":
        return fitted(request.param, 512, extra_operators=operators).model_
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 4)), columns=HOSTILE)
    views = {name: [at] for at, name in enumerate(HOSTILE)}
    return MultiViewGPClassifier(views, **QUICK).fit(table, HOSTILE * 6).model_


def test_every_formula_is_there_and_every_symbol_is_explained(model):
    formulas, glossary = export_model(model, "latex").split("Glossary")
    assert "Division is protected" in formulas
    assert formulas.count(r"\formula{f_") == sum(map(len, model.formulas().values()))
    others = [
        len(model.formulas_of(view, rank))
        for view in model.views
        for rank in range(1, len(view.trees))
    ]
    assert formulas.count(r"\formula{f^") == sum(others)
    symbol = r"\b[A-Zx]_\{[\d,]+\}"
    assert set(re.findall(symbol, formulas)) == set(re.findall(symbol, glossary)) != set()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_it_compiles_with_hostile_names(model, tmp_path):
    (tmp_path / "a.tex").write_text(export_model(model, "latex"), "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_a_label_cannot_end_the_document(model):
    text = export_model(model, "latex")
    assert text.count(r"\end{document}") == 1
    assert (
        r"\$x\_1\textasciicircum{}2\$ \textasciitilde{}\#\% \textbackslash{}end\{document\}" in text
    )
