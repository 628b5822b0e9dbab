"""The `mfcgpe` command. Only the module of the command that runs is imported."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from mfcgpe_dist import __version__
from mfcgpe_dist.errors import ClusterError, InputError

COMMANDS = {
    "demo": "run the whole job on a simulated rig",
    "inspect": "list recordings, how they were read, and their problems",
    "fit": "evolve a model from labelled recordings, and save it",
    "predict": "give a verdict on each recording",
    "evaluate": "train and test repeatedly, on an honest split",
    "compare": "evaluate both presets beside the baselines, on the same splits",
    "explain": "show a model's formulas, or why it gave a verdict",
    "report": "write one self-contained HTML page",
    "export": "write a standalone Python or C predictor, or the formulas in LaTeX",
    "submit": "run fit, evaluate or compare on a Ray cluster, and bring the result back",
    "scale": "run a scaling experiment",
    "download": "fetch public recordings",
}


def build_parser(wanted: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mfcgpe",
        description="Diagnose rolling-bearing faults from a handful of labelled recordings.",
        epilog="Start with `mfcgpe demo`. `mfcgpe COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"mfcgpe-dist {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        if name == wanted:
            module = import_module(f"mfcgpe_dist.cli.{name}")
            command.add_argument("--json", action="store_true", help="print one JSON document")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    args = build_parser(arguments[0]).parse_args(arguments)
    from mfcgpe_dist.cli.output import announcing_compilation, complain

    try:
        with announcing_compilation():
            return args.run(args)
    except (InputError, ClusterError) as error:
        complain(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would report that again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
