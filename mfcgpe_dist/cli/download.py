"""mfcgpe download"""

import argparse
from pathlib import Path

from mfcgpe_dist.cli.output import print_json, progress, say
from mfcgpe_dist.recordings import cwru


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", choices=["cwru"], help="the paper's ten recordings, 30 MB")
    add("folder", type=Path, metavar="DIR", help="created if it is missing")
    add("--mirror", default=cwru.ADDRESS, metavar="URL", help="default: the university's site")


def run(args: argparse.Namespace) -> int:
    with progress("Downloading") as tick:
        manifest = cwru.download(args.folder, args.mirror, tick)
    if args.json:
        print_json({"manifest": str(manifest), "recordings": len(cwru.RECORDS)})
    else:
        say(f"Checked {len(cwru.RECORDS)} recordings, and wrote {manifest}. Give it as DATA.")
        say("They are by the Case Western Reserve University Bearing Data Center.")
    return 0
