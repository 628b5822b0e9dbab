"""The pages on an evaluation and on a comparison."""

import base64
import platform
from importlib.metadata import version

import msgspec

from mfcgpe_dist.evaluation.comparison import Comparison
from mfcgpe_dist.evaluation.evaluation import Evaluation
from mfcgpe_dist.evaluation.study import Study
from mfcgpe_dist.evaluation.sweeps import AXES, Sweep
from mfcgpe_dist.report import tables
from mfcgpe_dist.report.charts import Axis, Chart
from mfcgpe_dist.report.rendering import render
from mfcgpe_dist.settings import SearchSettings
from mfcgpe_dist.workflows.preparation import DataPlan

_LIBRARIES = ("numpy", "numba", "deap")


def evaluation_page(
    study: Study, evaluation: Evaluation, plan: DataPlan, settings: SearchSettings
) -> str:
    runs = [100 * score for score in evaluation.scores.runs]
    chart = Chart(
        Axis("run", 0.5, len(runs) + 0.5, True),
        Axis("Balanced accuracy (%)", min(90, min(runs) - 5), 100),
    )
    chart.scatter(range(1, len(runs) + 1), runs, 0)
    return render(
        "evaluation.html.j2",
        study=study,
        evaluation=evaluation,
        runs=chart,
        frame=study.train.examples.frame,
        **_setting(plan, settings, _LIBRARIES),
    )


def comparison_page(
    comparison: Comparison, sweeps: list[Sweep], plan: DataPlan, settings: SearchSettings
) -> str:
    peers = ["aeon" for each in comparison.standings if each.method.name == "minirocket"]
    return render(
        "comparison.html.j2",
        comparison=comparison,
        tables=tables,
        curves=[(AXES[each.axis], _picture(each), *tables.sweep_table(each)) for each in sweeps],
        frame=comparison.frame,
        **_setting(plan, settings, (*_LIBRARIES, "scikit-learn", "scipy", "antropy", *peers)),
    )


def _setting(plan: DataPlan, settings: SearchSettings, libraries: tuple[str, ...]) -> dict:
    return {
        "subject": plan.data.resolve().name,
        "plan": plan,
        "settings": msgspec.structs.asdict(settings),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in libraries},
    }


def _picture(sweep: Sweep) -> str:
    from mfcgpe_dist.report.curves import draw_curves

    return base64.b64encode(draw_curves([sweep], "svg")).decode()
