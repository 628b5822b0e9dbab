"""The page on the general model's verdicts."""

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.lines.fault_signs import general_model
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.report.rendering import render
from mfcgpe_dist.report.signals import Envelope, Picture, picture_of
from mfcgpe_dist.report.verdicts import Row, listing
from mfcgpe_dist.workflows.diagnose import DAMAGED, Examined
from mfcgpe_dist.workflows.outcomes import Outcomes

# "normal" is never very sure, as some faults leave no sign. Below this, something does show.
DOUBTFUL_BELOW = {"faulty": 0.9, "healthy": 0.7}


def diagnosis_page(found: Outcomes[Examined], subject: str) -> str:
    rows = list(map(_row, found.recordings))
    return render(
        "diagnosis.html.j2",
        subject=subject,
        findings=listing(found, rows, _draw),
        general=general_model()[0],
        doubtful_below=DOUBTFUL_BELOW,
    )


def _row(each: Examined) -> Row:
    verdict = each.verdict
    if verdict.label == "stopped":
        return Row(each, "idle", False, 0.0)
    tone = "faulty" if verdict.label in DAMAGED else "healthy"
    doubtful = verdict.unfamiliar or verdict.confidence < DOUBTFUL_BELOW[tone]
    return Row(each, tone, doubtful, verdict.evidence.height_db if verdict.evidence else 0.0)


def _draw(row: Row, waveform: bool) -> Picture | None:
    verdict = row.judged.verdict
    if not verdict.spectrum:
        return None
    try:
        recording = read_recording(row.judged.source)
    except InputError:  # it has gone or changed since its verdict
        return None
    seen = verdict.evidence
    envelope = Envelope(verdict.spectrum, verdict.rpm, seen and seen.channel)
    kinematics = {"rpm": verdict.rpm, **verdict.orders}
    return picture_of(
        recording, envelope, kinematics, verdict.label, slice(0, None) if waveform else None
    )
