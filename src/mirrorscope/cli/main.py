"""The `mirrorscope` command."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Container, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli.command import Command
from mirrorscope.cli.output import printing, say
from mirrorscope.errors import explained

# Each panel of the help, with its commands' modules.
COMMANDS = {
    "Training models: may I flip my data?": "flips.audit flips.export flips.consistency flips.demo",
    "Perception research: how symmetric is it?": (
        "perception.symmetry perception.axes perception.agree perception.study"
    ),
    "Archives: is this photo mirrored?": "archives.detect archives.unmirror archives.camera",
    "Vision research: what makes images chiral?": (
        "research.train research.evaluate research.cues research.commute research.confirm"
    ),
    "Point and click": "app",
    "Housekeeping": "cache",
}


def commands() -> Iterator[tuple[str, str, Command]]:
    """Each command's panel, its name and its declaration."""
    for panel, modules in COMMANDS.items():
        for module in modules.split():
            name = module.rpartition(".")[2]
            yield panel, name, getattr(import_module(f"mirrorscope.cli.{module}"), name)


def create_app(wanted: Container[str]) -> typer.Typer:
    """Only the `wanted` commands get their options, since that imports their library code."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_about)
    for panel, name, command in commands():
        register = app.command(name, help=command.run.__doc__, rich_help_panel=panel)
        register(command.callback() if name in wanted else lambda: None)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mirrorscope {mirrorscope.__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Mirror symmetry and chirality in images. Start with: mirrorscope demo"""


def main() -> None:
    atexit.register(gc.freeze)  # Or Python would search every object for cycles as it ends.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Hide the codecs' warnings. A file is either read, or gets a row with the reason.
    warnings.filterwarnings("ignore", module=r"PIL|openpyxl|pydicom|tifffile")
    for library in ("PIL", "imagecodecs", "pydicom", "tifffile"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", err=True)
    try:
        if sys.stdout is None:
            raise mirrorscope.MirrorscopeError("Standard output is closed. Send it to a file.")
        try:
            named = [word for word in sys.argv[1:] if not word.startswith("-")]
            create_app(named[:1])(prog_name="mirrorscope")
        finally:
            with printing():  # Flush now: at exit, a failure would only print a warning.
                sys.stdout.flush()
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        sys.exit(1)
    except Exception as error:
        if (known := explained(error)) is None:
            raise
        with suppress(OSError):
            say(f"Error: {known}", err=True)
        sys.exit(2 if isinstance(known, mirrorscope.UsageError) else 1)
