from tests.cli.conftest import mfcgpe  # noqa: F401
