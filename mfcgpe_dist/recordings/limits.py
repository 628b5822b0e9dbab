"""Limits on input, well above real use. Each is checked before the work that it bounds."""

from mfcgpe_dist.errors import InputError

FILE_BYTES = 16 << 30
UNPACKED_BYTES = 8 << 30
WORKBOOK_BYTES = 1 << 30
WORKBOOK_CELLS = 50_000_000
SAMPLES = 1_000_000_000
CHANNELS = 4_096
NESTING = 32
VARIABLES = 100_000
LINE_CHARACTERS = 4 << 20
JSON_BYTES = 256 << 20
MANIFEST_BYTES = 64 << 20
RECORDINGS = 1_000_000


def check(amount: int, limit: int, what: str, remedy: str = "Split it into smaller files.") -> None:
    if amount > limit:
        raise InputError(f"is over the limit of {limit:,} {what}. {remedy}")


def check_nesting(depth: int) -> None:
    check(depth, NESTING, "levels of nesting", "Save the signal as a variable of its own.")


def check_variables(count: int) -> None:
    check(count, VARIABLES, "variables", "Save the signal in a file of its own.")
