"""A comparison as a CSV, Markdown or LaTeX table."""

import re
from collections.abc import Callable

from mfcgpe_dist.evaluation.experiment import AXES
from mfcgpe_dist.evaluation.results import Comparison, Result
from mfcgpe_dist.export.literals import latex_text
from mfcgpe_dist.files import Kind, table_kind
from mfcgpe_dist.spreadsheet import csv_bytes

HEADERS = ("method", "max %", "mean %", "s.d.", "seconds", "p (Holm)", "what it is")
NUMERIC = (1, 2, 3, 4, 5)
_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>|&~$#!@:]")


def cells(result: Result) -> list[str]:
    return [
        result.name,
        *(f"{100 * result.summary[name]:.2f}" for name in ("max", "mean", "std")),
        f"{result.seconds:.2f}",
        _p_text(result.p_value),
        result.method.description,
    ]


def _p_text(p: float | None) -> str:
    return "reference" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def caption(comparison: Comparison) -> str:
    reference, frame, budget = comparison.reference, comparison.frame, comparison.budget
    return (
        f"Balanced accuracy over {len(reference.runs)} runs, on windows of {frame.window:,} "
        f"samples at {frame.fs:g} Hz. Seconds are for one run, from raw windows to labels. "
        f"p is Wilcoxon's signed-rank test against {reference.name}, with Holm's correction."
    ) + (f" Every search may evaluate {budget:,} trees." if budget else "")


def curve_tables(comparison: Comparison) -> list[tuple[str, list[str], list[list[str]]]]:
    """The title, headers and rows of the figures behind each of the plot's panels."""
    found = [
        (
            f"Mean balanced accuracy (%) against {AXES[sweep.axis]}",
            ["method", *(f"{value:g}" for value in sweep.values)],
            [[name, *(f"{100 * m:.2f}" for m in means)] for name, means in sweep.means().items()],
        )
        for sweep in comparison.sweeps
    ]
    ends = [
        [
            each.name,
            f"{each.evaluations:,}",
            *(f"{curve[-1]:.4f}" for curve in (band.low, band.median, band.high)),
            _p_text(band.p_value),
        ]
        for each in comparison.results
        if (band := each.convergence)
    ]
    headers = ["method", "evaluations", "25 %", "median", "75 %", "p (Holm)"]
    return found + [("Best fitness of each search, over the runs", headers, ends)] * bool(ends)


def as_csv(comparison: Comparison) -> bytes:
    """Fractions of 1, unrounded, with every run's score for other tests."""
    runs = [f"run_{number}" for number in range(1, len(comparison.reference.runs) + 1)]
    rows = [
        (
            each.name,
            *(each.summary[name] for name in ("max", "mean", "std")),
            each.seconds,
            each.p_value,
            *each.runs,
        )
        for each in comparison.results
    ]
    return csv_bytes(["name", "max", "mean", "std", "seconds", "p_value", *runs], rows)


def as_markdown(comparison: Comparison) -> bytes:
    rule = ["--:" if column in NUMERIC else ":--" for column in range(len(HEADERS))]
    rows = [HEADERS, rule, *(map(_markdown_text, cells(each)) for each in comparison.results)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    words = f"{_markdown_text(caption(comparison))}\n\nSplit: {_markdown_text(comparison.split)}"
    return f"{table}\n{words}\n".encode(errors="backslashreplace")


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def as_latex(comparison: Comparison) -> bytes:
    """A table to \\input, which needs no package."""
    rows = [HEADERS, *map(cells, comparison.results)]
    head, *body = (" & ".join(map(_latex_cell, row[:-1])) + r" \\" for row in rows)
    lines = [
        r"\begin{table}",
        r"\providecommand{\glyph}[2]{U+#2}% {#1} shows the character itself, if your font has it",
        r"\centering",
        rf"\caption{{{_latex_cell(f'{caption(comparison)} Split: {comparison.split}')}}}",
        r"\begin{tabular}{lrrrrr}",
        *(r"\hline", head, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _latex_cell(text: str) -> str:
    # The host document may use TeX's default font encoding, which has other glyphs in these places.
    escaped = latex_text(text).replace("{<}", r"\textless{}").replace("{>}", r"\textgreater{}")
    return escaped.replace("|", r"\textbar{}").replace(r"\glyph", r"\protect\glyph")


WRITERS: dict[str, Callable[[Comparison], bytes]] = {
    ".csv": as_csv,
    ".md": as_markdown,
    ".tex": as_latex,
}
KINDS = {
    ".csv": table_kind("a comparison's table", "name", "max", "mean", "std", "p_value"),
    ".md": Kind("a comparison's table", rb"\A\| method \|.* p \(Holm\) "),
    ".tex": Kind("a comparison's table", rb"\A\\begin\{table\}\s+\\providecommand\{\\glyph\}"),
}
