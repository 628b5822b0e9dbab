"""The units that vibration comes in, and conversion between them."""

import re
import unicodedata

import numpy as np

from mfcgpe_dist.errors import InputError

_GRAVITY = 9.80665
# Canonical name: the quantity, and its size in SI units.
_UNITS = {
    "g": ("acceleration", _GRAVITY),
    "mg": ("acceleration", _GRAVITY / 1e3),
    "m/s²": ("acceleration", 1.0),
    "cm/s²": ("acceleration", 1e-2),
    "mm/s²": ("acceleration", 1e-3),
    "in/s²": ("acceleration", 0.0254),
    "ft/s²": ("acceleration", 0.3048),
    "m/s": ("velocity", 1.0),
    "cm/s": ("velocity", 1e-2),
    "mm/s": ("velocity", 1e-3),
    "µm/s": ("velocity", 1e-6),
    "in/s": ("velocity", 0.0254),
    "m": ("displacement", 1.0),
    "mm": ("displacement", 1e-3),
    "µm": ("displacement", 1e-6),
    "mil": ("displacement", 2.54e-5),
    "V": ("voltage", 1.0),
    "mV": ("voltage", 1e-3),
    "Pa": ("pressure", 1.0),
}
_OTHER_NAMES = {
    "gs": "g",
    "g's": "g",
    "gn": "g",
    "gpk": "g",
    "ips": "in/s",
    "mils": "mil",
    "volt": "V",
    "volts": "V",
    "м/с2": "m/s²",
    "мм/с": "mm/s",
}


def _spelling(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).lower().replace("μ", "u").replace("−", "-")
    plain = re.sub(r"[\s^*·.()\[\]{}]", "", plain).replace("sec", "s").replace("inch", "in")
    # A "²" saved in a legacy encoding arrives as the replacement character.
    plain = re.sub(r"(/s/s|/ss|(?<!/)s-2|_s2|ps2|/s\ufffd)$", "/s2", plain)
    return re.sub(r"(s-1|_s)$", "/s", plain).replace("\ufffdm", "um")


_BY_SPELLING = {_spelling(name): name for name in _UNITS} | _OTHER_NAMES


def canonical_unit(text: str | None) -> str | None:
    """The usual way to write a unit such as "m/s^2", or None for one that is not known."""
    return _BY_SPELLING.get(_spelling(text)) if text else None


def convert(signal: np.ndarray, unit: str | None, to: str | None) -> np.ndarray:
    """`signal` in the unit `to`; unchanged where either unit is not stated."""
    if unit is None or to is None or unit == to:
        return signal
    quantity, size = _UNITS.get(unit, (unit, 1.0))
    wanted, wanted_size = _UNITS.get(to, (to, 1.0))
    if quantity != wanted:
        raise InputError(
            f"holds {quantity} ({unit}), where {wanted} ({to}) is needed. "
            f"Choose a channel that measures {wanted}."
        )
    return signal * (size / wanted_size)
