"""Users' text, made safe to store and to show."""

import re

# Control codes but for the newline, bytes of a file name that are not text, and marks that reverse
# what follows.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def encodable(text: object, encoding: str = "utf-8") -> str:
    """With escapes for what the encoding lacks, as UTF-8 does some bytes of a file's name."""
    return str(text).encode(encoding, "backslashreplace").decode(encoding)


def spelled_out(text: str, newline: str = r"\n") -> str:
    """With escapes for the characters that would steer a terminal or a browser."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text).replace("\n", newline)
