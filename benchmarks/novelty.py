"""How often a recording is flagged as unfamiliar, by a model of five windows a class of cwru-paper.

python benchmarks/novelty.py TASKS [--runs 10] [--preset robust]

Models train on the first half of each recording. Known classes are tried on the second half.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
from accuracy_tasks import SHOTS, print_table, task_parser
from mfcgpe_dist.data.framing import windows_of

from mfcgpe_dist import MFCGPEClassifier
from mfcgpe_dist.model.model import Frame
from mfcgpe_dist.model.verdict import REASONS
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.views.kinematics import KINEMATICS

FRAME = Frame(12_000.0, 2048)
Sample = tuple[str | None, np.ndarray, dict[str, float]]  # a label, windows and their kinematics


def samples_of(manifest: Path) -> list[Sample]:
    samples = []
    for source in find_sources(manifest, ReadOptions()):
        options = asdict(source.options)
        windows = windows_of(read_recording(source), FRAME).samples
        samples.append((source.label, windows, {name: options[name] for name in KINEMATICS}))
    return samples


def train(samples: list[Sample], preset: str, seed: int) -> MFCGPEClassifier:
    generator = np.random.default_rng(seed)
    shots = [generator.permutation(own[: len(own) // 2])[:SHOTS] for _, own, _ in samples]
    known = {name: np.repeat([each[name] for *_, each in samples], SHOTS) for name in KINEMATICS}
    model = MFCGPEClassifier(FRAME.fs, preset=preset, backend="local", random_state=seed)
    return model.fit(np.vstack(shots), np.repeat([label for label, *_ in samples], SHOTS), **known)


def trials(
    known: list[Sample], others: dict[str, list[Sample]], preset: str, seed: int
) -> Iterator[tuple[str, str | None]]:
    """Each trial's case, and the reason given."""
    later = [(windows[len(windows) // 2 :], kinematics) for _, windows, kinematics in known]
    for left_out in range(len(known)):
        model = train(known[:left_out] + known[left_out + 1 :], preset, seed)
        for number, (windows, kinematics) in enumerate(later):
            case = "a class left out" if number == left_out else "a known class, unseen span"
            yield case, model.diagnose(windows, **kinematics).reason
    model = train(known, preset, seed)
    for case, samples in others.items():
        for _, windows, kinematics in samples:
            yield case, model.diagnose(windows, **kinematics).reason
    generator = np.random.default_rng(seed)
    for windows, kinematics in later:
        for gain in (0.1, 3, 10):
            yield f"gain times {gain}", model.diagnose(gain * windows, **kinematics).reason
        hiss = generator.normal(0, 0.002, windows.shape)
        yield "a stopped rig (white noise of 0.002 g)", model.diagnose(hiss, **kinematics).reason


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--preset", default="robust")
    arguments = parser.parse_args()
    known = samples_of(arguments.folder / "cwru-paper.train.csv")
    others = {
        "a known class at another load": samples_of(arguments.folder / "cwru-load.test.csv"),
        "another machine (HIT)": samples_of(arguments.folder / "rig-cwru-to-hit.test.csv"),
    }
    reasons = defaultdict(list)
    for seed in range(arguments.seed, arguments.seed + arguments.runs):
        for case, reason in trials(known, others, arguments.preset, seed):
            reasons[case].append(reason)
    rows = {
        case: {text or "not flagged": given.count(text) / len(given) for text in REASONS.values()}
        for case, given in reasons.items()
    }
    print_table("recording", rows)


if __name__ == "__main__":
    main()
