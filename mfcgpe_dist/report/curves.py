"""Accuracy against the training windows per class, and against noise."""

import io

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mfcgpe_dist.evaluation.sweeps import AXES, Sweep
from mfcgpe_dist.files import PLOT_CREATOR

_OURS = {"robust": "#111111", "paper": "#1f5fbf"}
_MARKERS = "os^vDP"
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def draw_curves(sweeps: list[Sweep], kind: str) -> bytes:
    """A panel for each sweep, as `kind`: svg, pdf or png."""
    figure = Figure(figsize=(2 + 4.5 * len(sweeps), 4.6), layout="constrained")
    panels = figure.subplots(1, len(sweeps), sharey=True, squeeze=False)[0]
    names = list(sweeps[0].summaries())
    for axes, sweep in zip(panels, sweeps, strict=True):
        _draw_sweep(axes, sweep, names)
    panels[0].set_ylabel("balanced accuracy (%), mean over the runs")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside right upper", frameon=False, fontsize=8)
    content = io.BytesIO()
    with rc_context({"svg.hashsalt": "mfcgpe", "pdf.fonttype": 42}):
        figure.savefig(content, format=kind, dpi=200, metadata=_UNDATED[kind] | PLOT_CREATOR)
    return content.getvalue()


def _draw_sweep(axes: Axes, sweep: Sweep, names: list[str]) -> None:
    summaries = sweep.summaries()
    for rank, name in enumerate(names):
        ours = name in _OURS
        axes.plot(
            sweep.values,
            [100 * summary["mean"] for summary in summaries[name]],
            label=name,
            color=_OURS.get(name) or colormaps["tab10"](1 + rank % 9),
            marker=_MARKERS[rank % len(_MARKERS)],
            markersize=5 if ours else 3.5,
            linewidth=2.4 if ours else 1,
            linestyle="-" if ours or rank < 9 else "--",
            zorder=3 if ours else 2,
        )
    axes.set_xticks(sweep.values)
    axes.set_xlabel(AXES[sweep.axis])
    axes.grid(color="#e5e7eb")
    axes.spines[["top", "right"]].set_visible(False)
