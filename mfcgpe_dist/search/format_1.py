"""Checkpoints of format 1, which 0.1.0 wrote, in today's terms."""

import numpy as np

from mfcgpe_dist.gp.primitives import FIRST_INPUT, PRIMITIVES

_PRIMITIVES = 12  # numbered in the table's order, with the inputs after them
_NOT_YET_SETTINGS = {
    "selection": "tournament",
    "constants": "None",
    "your primitives": "none",
    "the initial trees": "none",
}
# The presets whose fitness, views and defaults have changed since, with their defaults then.
_SUPERSEDED = {
    "robust": {
        "population": "100",
        "generations": "50",
        "islands": "1",
        "topology": "ring",
        "migration_interval": "10",
        "migrants": "2",
        "replacement": "worst",
        "stall": "None",
        "crossover": "0.8",
        "mutation": "0.19",
        "elitism": "0.01",
        "tournament": "5",
        "min_initial_depth": "2",
        "max_initial_depth": "4",
        "max_depth": "8",
        "max_nodes": "41",
        "size_penalty": "0.0015",
        "extra_operators": "()",
        "max_per_class": "100",
    }
}
_ALWAYS_TELLING = ("preset", "seed", "single_feature", "methods")


def superseded(saved: dict[str, str]) -> bool:
    """Whether a job's scores were made in a way that is no longer ours."""
    return saved.get("preset") in _SUPERSEDED


def identity_today(saved: dict[str, str], today: dict[str, str]) -> dict[str, str]:
    """`today`, but for whatever shows the saved job to be another.

    Of a superseded job, a default that has changed shows nothing, nor does a hash of its features.
    """
    if superseded(saved):
        defaults = _SUPERSEDED[saved["preset"]]
        chosen = [key for key, default in defaults.items() if saved.get(key) != default]
        telling = {key: saved[key] for key in (*_ALWAYS_TELLING, *chosen) if key in saved}
        telling["selection"] = _NOT_YET_SETTINGS["selection"]
    else:
        telling = _NOT_YET_SETTINGS | saved
    telling.setdefault("methods", saved.get("preset", ""))  # an evaluation has one
    return today | {key: value for key, value in telling.items() if key in today}


def renumbered(nodes: bytes) -> bytes:
    old = np.frombuffer(nodes, np.int16)
    if (old < 0).any():
        raise ValueError("a tree has an unknown node")
    primitives = np.array(list(PRIMITIVES))[old.clip(max=_PRIMITIVES - 1)]
    inputs = old - _PRIMITIVES + FIRST_INPUT
    return np.where(old < _PRIMITIVES, primitives, inputs).astype(np.int16).tobytes()


def valid_runs(saved: dict[str, str], runs: dict[int, bytes]) -> dict[int, bytes]:
    """Those that would give the same today. A comparison's runs take its methods in turn."""
    if superseded(saved):
        return {}
    methods = saved.get("methods", "").split(" ")
    return {at: run for at, run in runs.items() if methods[at % len(methods)] not in _SUPERSEDED}
