from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import hilbert

from mfcgpe_dist.gp.primitives import ADD, DIV, FC2, FCM_FEATURE, FCM_VECTOR, FIRST_INPUT, SQRT
from mfcgpe_dist.gp.trees import Node
from mfcgpe_dist.recordings.simulation import Rig, simulate
from mfcgpe_dist.report.charts import Axis, extremes
from mfcgpe_dist.report.signals import envelope_spectrum, fault_marks
from mfcgpe_dist.report.trees import draw_tree


def nodes(code, *children):
    return st.tuples(*children).map(lambda made: Node(code, made))


features = st.recursive(
    st.integers(FIRST_INPUT, FIRST_INPUT + 2).map(Node),
    lambda inner: nodes(ADD, inner, inner) | nodes(DIV, inner, inner) | nodes(SQRT, inner),
    max_leaves=6,
)
vectors = st.recursive(
    nodes(FC2, features, features),
    lambda inner: nodes(FCM_FEATURE, inner, features) | nodes(FCM_VECTOR, inner, inner),
    max_leaves=5,
)


@given(features | vectors)
def test_each_node_is_drawn_once_in_its_own_layer_and_clear_of_the_others(root):
    drawing = draw_tree(root, ["rms", "a" * 100, "kurtosis"])
    layers = {"input": 0, "construction": 1, "tag": 1, "combination": 2, "output": 3}
    assert len(drawing.boxes) == len(root.codes()) + len(root.features()) + 1
    for box in drawing.boxes:
        _, left, width = drawing.layers[layers[box.kind]]
        assert left < box.x < left + width
        assert 0 < box.y < drawing.height
    assert all(child.x < parent.x for child, parent in drawing.edges)
    assert all(
        abs(a.x - b.x) > 20 or abs(a.y - b.y) > 16 for a, b in combinations(drawing.boxes, 2)
    )
    tags = sorted((box for box in drawing.boxes if box.kind == "tag"), key=lambda box: box.y)
    assert [tag.text for tag in tags] == [f"f{n + 1}" for n in range(len(root.features()))]


@pytest.mark.parametrize(
    ("fault", "name"), [("inner", "inner race"), ("outer", "outer race"), ("ball", "ball")]
)
def test_the_tallest_peak_lies_on_the_faults_mark(fault, name):
    orders = {order: getattr(Rig(), order) for order in ("bpfi", "bpfo", "bsf", "ftf")}
    marks = {mark.name: mark.hertz for mark in fault_marks({"rpm": 1500, **orders})}
    hertz, amplitudes = envelope_spectrum(simulate(fault, seconds=4, rpm=1500), 12000, 16000)
    assert hertz[amplitudes.argmax()] == pytest.approx(marks[name], rel=0.01)


def test_the_envelope_spectrum_is_in_the_signals_unit():
    time = np.arange(24000) / 12000
    carrier = (2 + 0.5 * np.cos(2 * np.pi * 87.3 * time)) * np.sin(2 * np.pi * 3000 * time)
    rumble = 9 * np.sin(2 * np.pi * 30 * time)
    hertz, amplitudes = envelope_spectrum(carrier + rumble, 12000, 8000)
    assert hertz[amplitudes.argmax()] == pytest.approx(87.3, abs=0.3)
    assert amplitudes.max() == pytest.approx(np.sqrt(2) * abs(hilbert(carrier)).std(), rel=0.02)


@given(st.lists(st.floats(-1e12, 1e12).map(lambda value: round(value, 9)), min_size=1, max_size=5))
def test_an_axis_holds_its_values_and_has_distinct_ticks(values):
    axis = Axis.around("", values)
    places, texts = zip(*axis.ticks(), strict=True)
    assert all(0 <= place <= 100 for place in (*places, *axis.place(values)))
    assert 2 <= len(set(texts)) == len(texts) <= 7


def test_a_thinned_line_keeps_a_lone_spike():
    values = np.zeros(1_000_003)
    values[[123_457, 999_999]] = 1, -1
    kept = extremes(values)
    assert len(kept) <= 1000
    assert {123_457, 999_999} <= set(kept.tolist())
