"""A comparison as a CSV, Markdown or LaTeX table."""

import re
from collections.abc import Callable

from mfcgpe_dist.evaluation.comparison import Comparison, Standing
from mfcgpe_dist.evaluation.sweeps import Sweep
from mfcgpe_dist.export.literals import latex_text
from mfcgpe_dist.files import Kind, table_kind
from mfcgpe_dist.spreadsheet import csv_bytes

HEADERS = ("method", "max %", "mean %", "s.d.", "seconds", "p (Holm)", "what it is")
NUMERIC = (1, 2, 3, 4, 5)
_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>|&~$#!@:]")


def cells(standing: Standing) -> list[str]:
    summary, p = standing.scores.summary, standing.p_value
    return [
        standing.method.name,
        *(f"{100 * summary[name]:.2f}" for name in ("max", "mean", "std")),
        f"{standing.seconds:.2f}",
        "reference" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}",
        standing.method.description,
    ]


def caption(comparison: Comparison) -> str:
    reference, frame = comparison.reference, comparison.frame
    return (
        f"Balanced accuracy over {len(reference.scores.runs)} runs, on windows of {frame.window:,} "
        f"samples at {frame.fs:g} Hz. Seconds are for one run, from raw windows to labels. "
        f"p is Wilcoxon's signed-rank test against {reference.method.name}, with Holm's correction."
    )


def sweep_table(sweep: Sweep) -> tuple[list[str], list[list[str]]]:
    """The headers, and a row of mean accuracies in per cent for each method."""
    rows = [
        [name, *(f"{100 * summary['mean']:.2f}" for summary in summaries)]
        for name, summaries in sweep.summaries().items()
    ]
    return ["method", *(f"{value:g}" for value in sweep.values)], rows


def as_csv(comparison: Comparison) -> bytes:
    """Fractions of 1, unrounded, with every run's score for other tests."""
    runs = [f"run_{number}" for number in range(1, len(comparison.reference.scores.runs) + 1)]
    rows = [
        (
            each.method.name,
            *(each.scores.summary[name] for name in ("max", "mean", "std")),
            each.seconds,
            each.p_value,
            *each.scores.runs,
        )
        for each in comparison.standings
    ]
    return csv_bytes(["name", "max", "mean", "std", "seconds", "p_value", *runs], rows)


def as_markdown(comparison: Comparison) -> bytes:
    rule = ["--:" if column in NUMERIC else ":--" for column in range(len(HEADERS))]
    rows = [HEADERS, rule, *(map(_markdown_text, cells(each)) for each in comparison.standings)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    words = f"{caption(comparison)}\n\nSplit: {_markdown_text(comparison.split)}"
    return f"{table}\n{words}\n".encode(errors="backslashreplace")


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def as_latex(comparison: Comparison) -> bytes:
    """A table to \\input, which needs no package."""
    rows = [HEADERS, *map(cells, comparison.standings)]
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
