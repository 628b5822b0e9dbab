"""The presets. Each is only a set of changes to the settings, whose defaults are the paper's."""

from typing import Any

import msgspec

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.settings import SearchSettings, checked_settings

DEFAULT_PRESET = "robust"
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {},
    "robust": {
        "views": (
            "bands",
            "impacts",
            "rhythm",
            "orders",
            "envelope",
            "harmonics",
            "signs",
            "joint",
        ),
        "window_turns": 10,
        "augmentation": "sensor",
        "objective": "grouped",
        "vote": "weighted",
        "islands": 8,
        "trees_per_view": 8,
        "population": 50,
        "generations": 30,
        "migration_interval": 15,
        "migrants": 1,
        "tournament": 5,
        "size_penalty": 0.001,
        "max_nodes": 31,
        "max_initial_depth": 4,
        "max_per_class": 100,
    },
}


def search_settings(preset: str | None = None, **changes: Any) -> SearchSettings:
    """A preset's settings with the given changes, checked. A change to None keeps the preset's."""
    preset = preset or DEFAULT_PRESET
    if not isinstance(preset, str) or preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose {' or '.join(PRESETS)}.")
    given = {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in changes.items()
        if value is not None
    }
    settings = checked_settings({"preset": preset, **PRESETS[preset], **given})
    refuse_idle(settings, settings.idle())
    return settings


def changes_in(settings: SearchSettings) -> dict[str, Any]:
    """The settings that are not their preset's."""
    usual = SearchSettings(preset=settings.preset, **PRESETS.get(settings.preset, {}))
    values = msgspec.structs.asdict(settings)
    return {name: value for name, value in values.items() if value != getattr(usual, name)}


def refuse_idle(settings: SearchSettings, reasons: dict[str, str]) -> None:
    """Refuse a change to any of the settings that have a reason to be without effect."""
    for name in changes_in(settings):
        if name in reasons:
            raise InputError(f"The setting {name} does not apply: {reasons[name]}. Leave it out.")
