import json

import pytest

from mfcgpe_dist.cli.main import main
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.simulation import simulate
from mfcgpe_dist.recordings.sources import find_sources


@pytest.fixture(scope="session")
def signal():
    return simulate("inner", seconds=0.05, fs=25_600).round(5)


@pytest.fixture(scope="session")
def read():
    def read(path, **options):
        (source,) = find_sources(path, ReadOptions(**options))
        return read_recording(source)

    return read


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(path, **options):
        with pytest.raises(InputError) as raised:
            read(path, **options)
        assert str(raised.value).startswith(f"{path}: ")
        return str(raised.value).removeprefix(f"{path}: ")

    return refusal


@pytest.fixture
def save(tmp_path):
    def save(content, name="signal.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def command(capsys):
    def command(*arguments):
        status = main([*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else None, err

    return command
