"""The `mfcgpe` command. Only the module of the command that runs is imported."""

import argparse
import atexit
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from time import monotonic
from typing import Any

from mfcgpe_dist import __version__
from mfcgpe_dist.cli.output import announcing_compilation, complain
from mfcgpe_dist.errors import ClusterError, InputError

_TIDYING_SECONDS = 10
COMMANDS = {
    "demo": "show diagnose, fit and monitor on simulated machines",
    "diagnose": "give a verdict on each recording, with no training",
    "inspect": "list recordings, how they were read, and their problems",
    "monitor": "follow each machine from its first recordings, and raise alarms",
    "fit": "evolve a model from labelled recordings, and save it",
    "predict": "give a verdict on each recording",
    "evaluate": "train and test repeatedly, on an honest split",
    "compare": "evaluate both presets beside the baselines, on the same splits",
    "explain": "show a model's formulas, or why it gave a verdict",
    "report": "write one self-contained HTML page",
    "export": "write a standalone Python or C predictor, or the formulas in LaTeX",
    "submit": "run fit, evaluate or compare on a Ray cluster, and bring the result back",
    "breed": "breed a general model, which diagnose uses, from many machines",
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
    """With no `arguments` this is the process's own command, and looks after Ctrl-C."""
    ctrl_c = _CtrlC()
    try:
        if arguments is None:
            ctrl_c.install()
        return _run(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])
    except BaseException as error:
        # A library that is interrupted while it loads or compiles raises an error of its own.
        status, cause = _failure(KeyboardInterrupt() if ctrl_c.pressed else error)
        with suppress(OSError):
            if cause:
                complain(cause)
        return status
    finally:
        ctrl_c.pressed = ctrl_c.pressed or monotonic()  # There is nothing left to interrupt.


def _run(arguments: list[str]) -> int:
    try:
        args = build_parser(arguments[0]).parse_args(arguments)
        with announcing_compilation():
            return args.run(args)
    finally:
        _flush_output()


def _flush_output() -> None:
    try:
        print(end="", flush=True)
    except OSError as error:
        # Python would try again, and report it again, when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OSError(error.errno, error.strerror, "standard output") from error


def _failure(error: BaseException) -> tuple[int, str | None]:
    """The exit status and the message. What is a fault in this program is raised again."""
    if isinstance(error, InputError | ClusterError):
        return 2 if isinstance(error, InputError) else 1, str(error)
    if isinstance(error, KeyboardInterrupt):
        return 130, "interrupted"
    if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has gone.
        return 141, None
    if isinstance(error, MemoryError):
        return 1, "out of memory. Use fewer or shorter recordings, or a smaller search."
    if isinstance(error, OSError) and error.strerror:
        return 2, f"{error.filename or 'cannot go on'}: {error.strerror}."
    raise error


class _CtrlC:
    """The first press stops the work. More would spoil the tidying up, unless that hangs."""

    pressed = 0.0

    def install(self) -> None:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._on_press)
            sys.unraisablehook = self._on_unraisable
            atexit.register(signal.signal, signal.SIGINT, signal.SIG_IGN)

    def _on_press(self, *_: object) -> None:
        if not self.pressed:
            self.pressed = monotonic()
            raise KeyboardInterrupt
        if monotonic() - self.pressed > _TIDYING_SECONDS:
            os._exit(130)

    def _on_unraisable(self, lost: Any) -> None:
        """Python drops an interrupt that falls in a destructor or a callback from C."""
        if lost.exc_type is KeyboardInterrupt:
            self.pressed = 0.0
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
        elif not self.pressed:
            sys.__unraisablehook__(lost)
