"""Numbers and users' text, written so that each language reads them back as they are."""

import base64
import math
import re
from itertools import islice

import numpy as np

_PLAIN_IN_C = re.compile(rb"[A-Za-z0-9 _.,:;+=()-]")
_PYTHON_LINE = 88
_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # Braces stop ligatures such as -- and <<, and a [ or * from being taken as an option.
    **{sign: f"{{{sign}}}" for sign in "-<>[]*"},
    ",": ",{}",
}


def c_number(number: float) -> str:
    if isinstance(number, int):
        return str(int(number))
    if math.isfinite(number):
        return repr(float(number))
    return "NAN" if math.isnan(number) else "HUGE_VAL" if number > 0 else "-HUGE_VAL"


def c_numbers(array: np.ndarray) -> str:
    """The inside of an array's initialiser."""
    texts = map(c_number, array.ravel().tolist())
    per_line = 4 if array.dtype.kind == "f" else 16
    lines = iter(lambda: ", ".join(islice(texts, per_line)), "")
    return ",\n".join(f"    {line}" for line in lines) or "    0"


def c_string(text: object) -> str:
    """A UTF-8 string literal. It holds no `*`, `/` or `?`, so it is safe in a comment too."""
    content = str(text).encode(errors="backslashreplace")
    parts = (chr(byte) if _PLAIN_IN_C.match(bytes([byte])) else f"\\{byte:03o}" for byte in content)
    return f'"{"".join(parts)}"'


def python_value(value: object) -> str:
    """An expression in ASCII. An array is its bytes, which load quicker than digits."""
    if isinstance(value, np.ndarray):
        kind = "<f8" if value.dtype.kind == "f" else "<i8"
        text = base64.b64encode(value.astype(kind).tobytes()).decode()
        starts = range(0, len(text) + 1, _PYTHON_LINE)
        lines = "".join(f"    '{text[at : at + _PYTHON_LINE]}'\n" for at in starts)
        return f"np.frombuffer(base64.b64decode(\n{lines}), '{kind}').reshape({value.shape})"
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return ascii(value)


def latex_text(text: object) -> str:
    """Text for any TeX engine, by way of the macro that templates/formulas.tex.j2 defines."""
    return "".join(map(_latex_character, str(text)))


def _latex_character(character: str) -> str:
    if not character.isprintable():
        return latex_text(ascii(character)[1:-1])
    if not character.isascii():
        return rf"\glyph{{{character}}}{{{ord(character):04X}}}"
    return _LATEX.get(character, character)
