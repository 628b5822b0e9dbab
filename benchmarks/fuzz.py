"""Feed damaged files to the readers, and report anything but a result or a clean refusal.

python benchmarks/fuzz.py [text logger manifest binary model checkpoint] [--seconds 120] [--seed 0]

The first file that shows each fault is kept, and the exit status is then 1.
"""

import argparse
import hashlib
import json
import random
import re
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import openpyxl
from reading import FS, WRITERS

from mfcgpe_dist.cli.main import main as mfcgpe
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.simulation import simulate, write_simulated
from mfcgpe_dist.recordings.sources import find_sources

SLOW_SECONDS = 10
TOKENS = [
    *(bytes([code]) for code in b"\0\t\n\r \"'#,-.:;|*?[]{}\\/0e\xff\x1a"),
    *"NaN 1e999 1e-320 ٣ ² \ufeff \x85 \u2028".encode().split(),
    *b"path fs= dt= (ms) kHz {1..3} 12:00:00.5 ~".split(),
    b"9" * 5_000,
    b"\n" * 99,
    b"\xff\xfe",
]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    33,
    2**15,
    2**31,
    2**63,
    0.5,
    -1e308,
    1e308,
    "",
    "x",
    [],
    [[]],
    {},
]

# A case writes one damaged file, and returns it with the call that reads it.
Case = Callable[[random.Random], tuple[Path, Callable[[], object]]]


def damaged(data: bytes, rng: random.Random, *, keep_length: bool = False) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        # Headers and footers have the most logic, so the ends are hit most.
        at = int(len(data) * rng.betavariate(0.3, 0.6))
        span, token = rng.choice([1, 2, 8, 60, len(data)]), rng.choice(TOKENS)
        if keep_length:
            data = (
                data[:at]
                + bytes([rng.choice([0, 1, 127, 255, rng.randrange(256)])])
                + data[at + 1 :]
            )
            continue
        data = rng.choice(
            [
                data[:at] + token + data[at:],
                data[:at] + token + data[at + 1 :],
                data[:at] + data[at + span :],
                data[: at + span] + data[at:],
                data.replace(data[at : at + 1] or b",", token[:12]),
            ]
        )[:300_000]
    return data


def altered(node: Any, rng: random.Random) -> Any:
    """A document with one value changed, so that it still parses."""
    if isinstance(node, bytes):
        return damaged(node, rng, keep_length=rng.random() < 0.8)
    if not node or not isinstance(node, dict | list) or rng.random() < 0.05:
        return rng.choice(VALUES)
    node = node.copy()
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = altered(node[key], rng)
    return node


def read_all(path: Path, options: ReadOptions) -> None:
    for source in find_sources(path, options)[:3]:
        # A damaged manifest may name any path; only the files made here are opened.
        if source.path.resolve().is_relative_to(path.parent.resolve()):
            signal = read_recording(source).signal
            assert signal.ndim == 1 and np.isfinite(signal).all() and np.ptp(signal) > 0


def command(*arguments: object) -> None:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        status = mfcgpe([*map(str, arguments), "--json"])
    if status == 2:
        raise InputError
    assert status == 0


def reading(path: Path, seeds: list[bytes], keep_length: bool = False) -> Case:
    def case(rng: random.Random) -> tuple[Path, Callable[[], object]]:
        path.write_bytes(
            damaged(rng.choice(seeds), rng, keep_length=keep_length and rng.random() < 0.8)
        )
        options = ReadOptions(
            rng.choice([None, FS, FS]),
            rng.choice([None, None, "a", "2", "all", "all", "a,b", "rows"]),
            rpm_from=rng.choice([None] * 6 + ["speed", "2"]),
        )
        return path, partial(read_all, path, options)

    return case


def text(folder: Path) -> Case:
    layouts = [
        ("a\n", "{x:.4f}\n", ""),
        (
            "Pump 3\nSample rate: 25.6 kHz\n\nTime,a,b\ns,g,g\n",
            "{t:.6f},{x:.4f},{x:.3e}\n",
            "Max,1,2\n",
        ),
        ('"t [s]";"a";\r\n', '"0,{us:06}";"{i},5";\r\n', "END"),
        ("# No.  Accel X (g)\n", "{i:5} {x:10.4f}\n", ""),
        ("when,a,state\n", "2024-03-01 12:00:00.{us:06},{x:.4f},ok\n", ""),
        ("", "12:00:00.{us:06}\t{x:.4f}\n", ""),
        ("dt=3.90625e-5\na,", "{x:.4f},", "\n"),
    ]
    signal = simulate("inner", seconds=0.006, fs=FS)
    samples = [
        {"x": x, "i": i, "t": i / FS, "us": round(i * 1e6 / FS)} for i, x in enumerate(signal)
    ]
    texts = [top + "".join(map(row.format_map, samples)) + end for top, row, end in layouts]
    return reading(folder / "text.csv", [*(t.encode() for t in texts), texts[1].encode("utf-16")])


def logger(folder: Path) -> Case:
    signal = simulate("inner", seconds=0.1, fs=FS).round(3)
    layouts = [
        ("Speed: 1480 rpm\n", "12:00:00.{ms:03} -> a:{x} b:{x}\n"),
        ("", "12:00:00.{ms:03} -> {i},{x}\n"),
        ("time,axis,value\n", "{t:.7f},a,{x}\n{t:.7f},b,{x}\n"),
        ("time (s),a,speed\n", "{t:.2e},{x},1480\n"),
        ("time (s),a,b\n", "{batch:.6f},{x},{tacho}\n"),
        ("", '{{"t": {t:.7f}, "a": {x}, "b": [{x}, 1]}}\n'),
    ]
    samples = [
        {"x": x, "i": i, "t": i / FS, "ms": i * 1_000 // FS, "batch": i // 16 * 16 / FS}
        | {"tacho": int(i % 50 < 5)}
        for i, x in enumerate(signal[:400])
    ]
    texts = [top + "".join(map(row.format_map, samples)) for top, row in layouts]
    windows = signal.reshape(-1, 32).tolist()
    rows = [",".join(map(str, window)) for window in windows]
    names = ",".join(f"v{n}" for n in range(32))
    texts += [
        "\n".join(rows),
        f"speed,{names}\n1480,{rows[0]}\n",
        f'time,speed,a\n2024-03-01 12:00,1480,"{rows[0]}"\n',
        json.dumps({"fs": FS, "speed": 1480, "names": ["a", "b"], "v": [w[:2] for w in windows]}),
        "\n".join(json.dumps({"at": "2024-03-01 12:00", "a": window}) for window in windows),
    ]
    return reading(folder / "log.txt", [text.encode() for text in texts])


def manifest(folder: Path) -> Case:
    clean = write_simulated(folder, seconds=0.1).read_bytes()
    saved = (
        'Route 7\nPath;Label;fs (kHz);rpm;start;stop\nball\\{1..1}.npy;"Kugel";12,0;1.797;'
        "0,01;0,09\n"
        "inner\\*.npy; innen ;12;1797;;\n"
    )
    timed = b"path,fs,machine,time\nball,12000,P1,14/03/2024 9:14 PM\ninner,12000,p1,45720.4\n"
    case = reading(folder / "list.csv", [clean, timed, saved.encode(), saved.encode("utf-16")])

    def within_folder(rng: random.Random) -> tuple[Path, Callable[[], object]]:
        """Skip a manifest that could send a search through folders outside this one."""
        while True:
            path, call = case(rng)
            content = path.read_bytes().replace(b"\0", b"").decode("ascii", "ignore")
            if not re.search(r"(^|\W)[/\\]|\.\.(?!\d)|~", content):
                return path, call

    return within_folder


def binary(folder: Path) -> Case:
    signal, book = simulate("inner", seconds=0.006, fs=FS), openpyxl.Workbook()
    for value in signal:
        book.active.append([value])
    book.save(folder / "book.xlsx")
    for name, write in WRITERS.items():
        if not name.endswith(".csv"):
            write(folder / name, signal)
    return reading(
        folder / "binary", [path.read_bytes() for path in sorted(folder.iterdir())], True
    )


def small_fit(folder: Path, *options: object) -> list[object]:
    data = write_simulated(folder, seconds=0.5)
    search = ["--window", 1024, "--population", 12, "--backend", "local"]
    return ["fit", data, *search, "--out", folder / "model.json", *options]


def model(folder: Path) -> Case:
    path, seeds = folder / "model.json", []
    for preset in ("paper", "robust"):
        command(*small_fit(folder, "--generations", 2, "--preset", preset))
        seeds.append(path.read_bytes())

    def case(rng: random.Random) -> tuple[Path, Callable[[], object]]:
        seed = rng.choice(seeds)
        if rng.random() < 0.2:
            path.write_bytes(damaged(seed, rng))
        else:
            document = json.loads(seed)
            path.write_text(json.dumps(document | {"model": altered(document["model"], rng)}))
        return path, partial(command, "predict", path, folder / "ball/1.npy", "--fs", 12_000)

    return case


def checkpoint(folder: Path) -> Case:
    fit = small_fit(folder, "--preset", "paper", "--islands", 2, "--checkpoint", folder / "saved")
    command(*fit, "--generations", 2)
    (path,) = (folder / "saved").iterdir()
    seed, codec = path.read_bytes(), msgspec.msgpack

    def case(rng: random.Random) -> tuple[Path, Callable[[], object]]:
        if rng.random() < 0.5:
            path.write_bytes(damaged(seed, rng))
        else:  # With a right checksum, the damage gets as far as the checks behind it.
            envelope = codec.decode(seed)
            saved = codec.decode(envelope["body"])
            body = codec.encode(saved | {"content": altered(saved["content"], rng)})
            envelope |= {"body": body, "sha256": hashlib.sha256(body).hexdigest()}
            path.write_bytes(codec.encode(envelope))
        return path, partial(command, *fit, "--generations", 3)

    return case


def fuzz(case: Case, seconds: float, rng: random.Random) -> tuple[Counter[str], dict[str, Path]]:
    outcomes: Counter[str] = Counter()
    faults: dict[str, Path] = {}
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        path, call = case(rng)
        content, start = path.read_bytes(), time.process_time()
        try:
            call()
            outcome = "read"
        except InputError:
            outcome = "refused"
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in a Rust library is not an Exception.
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((f for f in reversed(frames) if "mfcgpe_dist" in f.filename), frames[-1])
            outcome = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        if time.process_time() - start > SLOW_SECONDS:
            outcome = "slow"
        outcomes[outcome] += 1
        if outcome not in ("read", "refused", *faults):
            faults[outcome] = Path(tempfile.mkdtemp(prefix="mfcgpe-fault-"), path.name)
            faults[outcome].write_bytes(content)
    return outcomes, faults


def main() -> int:
    targets = {
        target.__name__: target for target in (text, logger, manifest, binary, model, checkpoint)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(targets))
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    found = {}
    print("| reader | files | read | refused | faults |\n|---|--:|--:|--:|--:|")
    for name in args.targets:
        with tempfile.TemporaryDirectory() as folder:
            outcomes, faults = fuzz(
                targets[name](Path(folder)), args.seconds, random.Random(args.seed)
            )
        counts = (
            outcomes.total(),
            outcomes["read"],
            outcomes["refused"],
            sum(outcomes[f] for f in faults),
        )
        print(f"| {name} |", *(f"{count:,} |" for count in counts), flush=True)
        found |= {f"{name}, {fault}": path for fault, path in faults.items()}
    for fault, path in found.items():
        print(f"\n{fault}: {path}")
    return 1 if found else 0


if __name__ == "__main__":
    raise SystemExit(main())
