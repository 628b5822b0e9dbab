"""Compiled kernels are reused, but never when stale or damaged."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
KERNEL = "from mfcgpe_dist.compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
CALL = """
from numba.core import event
from mfcgpe_dist.outer import outer
with event.install_recorder("numba:compile") as compiling:
    print(outer(), "compiled" if compiling.buffer else "cached")
"""


def install(folder, inner, constant):
    """Build a wheel of the package with three more modules, and let pip install or upgrade it."""
    source = folder / "source"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(
        ROOT / "mfcgpe_dist", source / "mfcgpe_dist", ignore=ignored, dirs_exist_ok=True
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    for name, text in {
        "__init__": f'__version__ = "9.{inner}.{constant}"\n',
        "constant": f"CONSTANT = {constant}\n",
        "inner": KERNEL.format(
            "from mfcgpe_dist import constant", "inner", f"{inner} + constant.CONSTANT"
        ),
        "outer": KERNEL.format("from mfcgpe_dist.inner import inner", "outer", "inner()"),
    }.items():
        (source / f"mfcgpe_dist/{name}.py").write_text(text)
    pip = [sys.executable, "-m", "pip", "install", "--upgrade", "--target", folder / "site"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, *offline, source], check=True, capture_output=True)


def call(folder, **options):
    # `pip --target` empties the package's folder, where a real upgrade leaves the cache.
    places = {"PYTHONPATH": str(folder / "site"), "NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-B", "-c", CALL]
    done = subprocess.check_output(command, cwd=folder, env=os.environ | places, **options)
    return done.decode().strip()


@pytest.fixture
def installed(tmp_path):
    install(tmp_path, inner=1, constant=10)
    assert call(tmp_path) == "11 compiled"
    return tmp_path


def test_an_upgrade_of_an_inner_kernel_or_a_constant_takes_effect(installed):
    assert call(installed) == "11 cached"
    install(installed, inner=2, constant=10)
    assert call(installed) == "12 compiled"
    install(installed, inner=2, constant=20)
    assert call(installed) == "22 compiled"


def test_a_damaged_or_full_cache_costs_only_a_recompile(installed):
    (entry,) = (installed / "cache").rglob("*.nbc")
    entry.write_bytes(entry.read_bytes()[:-99] + bytes(99))

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert call(installed, preexec_fn=fill_the_disk) == "11 compiled"
    assert list(entry.parent.iterdir()) == [entry]
    assert [call(installed), call(installed)] == ["11 compiled", "11 cached"]
