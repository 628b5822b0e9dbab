"""The page on a model, and on its verdicts."""

from collections import Counter
from typing import Any

import msgspec

from mfcgpe_dist.explanation.formulas import explain_views, glossary
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.recordings.recording import Source
from mfcgpe_dist.report.confusion import confusion_of, training_detector, true_class
from mfcgpe_dist.report.rendering import render
from mfcgpe_dist.report.signals import evidence_for
from mfcgpe_dist.report.training import MOST_ISLANDS, class_chart, convergence_chart
from mfcgpe_dist.report.trees import draw_tree
from mfcgpe_dist.report.verdicts import common_folder, most_telling, row_for
from mfcgpe_dist.workflows.predict import Diagnoses, predict

MOST_ROWS = 200
MOST_SIGNALS = 10


def diagnose_for_page(model: Model, sources: list[Source], tick: Tick | None = None) -> Diagnoses:
    """The verdicts, each with a `detail` that says whether the model trained on the recording."""
    return predict(model, sources, tick, detail=training_detector(model))


def model_page(
    model: Model, found: Diagnoses | None, subject: str, banner: str | None = None
) -> str:
    """`found` comes from `diagnose_for_page`. `subject` names the model and the data."""
    views = [
        {
            "explanation": explanation,
            "tree": draw_tree(view.root(), model.names_in(view)),
            "classes": class_chart(model, view),
            "convergence": convergence_chart([c for c in model.curves if c.view == view.name]),
        }
        for view, explanation in zip(model.views, explain_views(model), strict=True)
    ]
    return render(
        "model.html.j2",
        subject=subject,
        banner=banner,
        model=model,
        trained=Counter(model.classes),
        findings=found and _findings(model, found),
        confusion=found and confusion_of(found.recordings, model),
        views=views,
        glossary=glossary(model),
        islands=min(model.settings.islands, MOST_ISLANDS),
        settings=msgspec.structs.asdict(model.settings),
    )


def _findings(model: Model, found: Diagnoses) -> dict[str, Any]:
    recordings = found.recordings
    folder = common_folder([each.source for each in recordings])
    verdicts = [each.verdict for each in recordings]
    tested = [each for each in recordings if true_class(each, model) is not None]
    tested = [each for each in tested if not each.detail]
    return {
        "total": len(recordings),
        "said": Counter(verdict.label for verdict in verdicts),
        "unfamiliar": sum(verdict.unfamiliar for verdict in verdicts),
        "trained": sum(each.detail for each in recordings),
        "tested": len(tested),
        "right": sum(
            true_class(each, model) == model.labels.index(each.verdict.label) for each in tested
        ),
        "labelled": any(each.source.label for each in recordings),
        "rows": [row_for(each, model, folder) for each in most_telling(recordings, MOST_ROWS)],
        "signals": [
            (row_for(each, model, folder), evidence_for(each, model))
            for each in most_telling(recordings, MOST_SIGNALS)
        ],
        "failed": [failure.reason for failure in found.failed],
        "notes": found.notes,
    }
