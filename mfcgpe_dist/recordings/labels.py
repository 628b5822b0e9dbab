"""When two spellings name one class."""

import unicodedata


def label_key(label: str) -> str:
    """The same for labels that differ only in letter case, spaces or Unicode composition."""
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())
