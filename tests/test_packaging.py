import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_built_from_the_sdist_holds_the_whole_package(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = {name for name in wheel.namelist() if name.startswith("mfcgpe_dist/")}
    files = (path for path in (ROOT / "mfcgpe_dist").rglob("*") if path.is_file())
    assert packed == {
        f.relative_to(ROOT).as_posix() for f in files if f.parent.name != "__pycache__"
    }
    command = [sys.executable, "-c", "import mfcgpe_dist.cli.demo as demo; print(demo.__file__)"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path) in subprocess.check_output(
        command, cwd=tmp_path, env=environment, text=True
    )
