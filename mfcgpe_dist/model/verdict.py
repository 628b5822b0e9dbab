"""One verdict for a recording, from the judgement of its windows."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.model.ensemble import Judgement
from mfcgpe_dist.model.model import Label, Model
from mfcgpe_dist.model.vote import FAMILIAR, OTHER_MACHINE, UNKNOWN

REASONS = {
    FAMILIAR: None,
    UNKNOWN: "no view knows this",
    OTHER_MACHINE: "another machine, judged by the fault frequencies alone",
}


@dataclass(frozen=True)
class ViewVote:
    name: str
    label: Label | None  # None when the view could not be computed
    share: float  # of the vote: how far it puts its first choice ahead of its second
    strangeness: float | None  # above 1 is unlike the training windows


@dataclass(frozen=True)
class Verdict:
    label: Label
    confidence: float  # the label's probability, averaged over the windows
    unfamiliar: bool
    reason: str | None
    probabilities: dict[str, float]
    views: list[ViewVote]


def verdict_on(judgement: Judgement, model: Model) -> Verdict:
    shares = judgement.probabilities.mean(axis=0)
    choices = judgement.evidence.mean(axis=0).argmax(axis=1)
    ranked = np.sort(judgement.evidence, axis=2)
    leads = (ranked[:, :, -1] - ranked[:, :, -2]).mean(axis=0)
    leads /= leads.sum() or 1.0
    counts = np.bincount(judgement.standing, minlength=len(REASONS))
    unfamiliar = bool(2 * counts[FAMILIAR] < counts.sum())
    standing = UNKNOWN if counts[UNKNOWN] >= counts[OTHER_MACHINE] else OTHER_MACHINE
    strangeness = np.sort(judgement.strangeness, axis=0)[len(judgement.strangeness) // 2]
    return Verdict(
        label=model.labels[shares.argmax()],
        confidence=min(1.0, float(shares.max())),
        unfamiliar=unfamiliar,
        reason=REASONS[standing if unfamiliar else FAMILIAR],
        probabilities=dict(zip(map(str, model.labels), shares.tolist(), strict=True)),
        views=[
            ViewVote(view.name, None, 0.0, None)
            if np.isnan(strange)
            else ViewVote(view.name, model.labels[choice], float(lead), float(strange))
            for view, choice, lead, strange in zip(
                model.views, choices, leads, strangeness, strict=True
            )
        ],
    )
