"""Model files of format 1, brought up to today's.

Trees, settings and training features stay. Scalings and weights follow from them, so they are
worked out anew for today's vote.
"""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from mfcgpe_dist.data.dataset import machine_by_orders
from mfcgpe_dist.data.examples import Examples, Label, Origin, healthy_label
from mfcgpe_dist.data.windowing import Positive, WindowSettings, layout_of
from mfcgpe_dist.gp.trees import from_tokens, parse
from mfcgpe_dist.model.building import assemble, prepare
from mfcgpe_dist.model.model import Curve, Index, Model, Record, Tree
from mfcgpe_dist.settings import SearchSettings
from mfcgpe_dist.views.kinematics import kinematics_table
from mfcgpe_dist.views.table import SPEED
from mfcgpe_dist.views.view import View

# What format 1 knew only by the preset's name.
_IMPLIED: dict[str, dict[str, Any]] = {
    "paper": {},
    "robust": {
        "views": ("bands", "impacts", "rhythm", "orders", "envelope"),
        "window_turns": 10,
        "augmentation": "sensor",
        "objective": "grouped",
        "vote": "weighted",
    },
}


class _Frame(Record, frozen=True):
    fs: Positive
    window: int
    unit: str | None = None
    rpm: Positive | None = None
    bpfi: Positive | None = None
    bpfo: Positive | None = None
    bsf: Positive | None = None
    ftf: Positive | None = None


class _Voter(Record, frozen=True):
    offset: np.ndarray
    gain: np.ndarray
    weight: float
    reach: float
    exemplars: str


class _View(Record, frozen=True):
    name: str
    columns: list[Index]
    tree: Tree
    fitness: float
    evolved: _Voter
    plain: _Voter
    limits: np.ndarray


class OldModel(Record, frozen=True):
    settings: SearchSettings
    frame: _Frame | None
    features: list[str]
    labels: list[Label]
    views: list[_View]
    table: np.ndarray
    copies: np.ndarray | None
    classes: list[Index]
    origins: list[Origin]
    curves: list[Curve]
    evaluations: Index
    versions: dict[str, str]

    def decisive(self) -> tuple:
        """What its checksum covers."""
        rule = (self.settings.preset, self.settings.neighbours)
        return self.frame, self.views, self.table, self.copies, self.classes, rule


def migrated(old: OldModel) -> Model:
    """Raises ValueError or LookupError if the parts of the old model do not fit together."""
    settings = msgspec.structs.replace(old.settings, **_IMPLIED[old.settings.preset])
    labels = np.array(old.labels)
    # Trained on the classes' numbers, since a label may have been renamed out of its order.
    examples = Examples(
        old.table, np.array(old.classes), old.features, [], None, old.origins, old.copies
    )
    placed: dict[str, View] = {}
    if old.frame:
        sizes = msgspec.structs.asdict(old.frame)
        frame = WindowSettings(channels={"": sizes.pop("unit")}, **sizes)
        layout = layout_of(settings, [""])
        placed, examples = {v.name: v for v in layout.placed()}, replace(examples, frame=frame)
        machine = machine_by_orders(kinematics_table(1, **frame.orders)[0])
        examples.groups["machine"] = np.full(len(old.classes), machine)
        if layout.with_speed:
            examples = _with_unknown_speed(examples)
    views = [
        replace(placed.get(view.name, View(view.name)), columns=tuple(view.columns))
        for view in old.views
    ]
    trees = [([parse(from_tokens(v.tree, len(v.columns))).codes()], v.fitness) for v in old.views]
    healthy = healthy_label(labels)
    number = None if healthy is None else labels.tolist().index(healthy)
    training = prepare(replace(examples, views=views, healthy=number), settings)
    model = assemble(training, trees, old.curves, old.evaluations)
    folds = "single windows"
    return msgspec.structs.replace(model, labels=old.labels, versions=old.versions, folds=folds)


def _with_unknown_speed(examples: Examples) -> Examples:
    def widened(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.full((*values.shape[:-1], 1), np.nan)], axis=-1)

    return replace(
        examples,
        table=widened(examples.table),
        features=[*examples.features, SPEED.name],
        copies=None if examples.copies is None else widened(examples.copies),
    )
