"""The `mirrorscope` command."""

import logging
import sys
import warnings
from collections.abc import Container
from importlib import import_module
from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli.command import Command
from mirrorscope.cli.output import say

COMMANDS = {
    "Training models: may I flip my data?": ("audit", "export", "demo"),
    "Perception research: how symmetric is it?": ("symmetry", "axes", "agree", "study"),
    "Archives: is this photo mirrored?": ("detect", "unmirror", "camera"),
    "Vision research: what makes images chiral?": (
        "train",
        "evaluate",
        "cues",
        "commute",
        "confirm",
    ),
    "Housekeeping": ("cache",),
}


def create_app(wanted: Container[str]) -> typer.Typer:
    """Only the `wanted` commands get their options, since that imports their library code."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_about)
    for panel, names in COMMANDS.items():
        for name in names:
            command: Command = getattr(import_module(f"mirrorscope.cli.{name}"), name)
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
    # Codecs grumble about files that are then either read or given a row with a reason.
    warnings.filterwarnings("ignore", module=r"PIL|openpyxl|pydicom|tifffile")
    for library in ("PIL", "imagecodecs", "pydicom", "tifffile"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", err=True)
    try:
        named = [word for word in sys.argv[1:] if not word.startswith("-")]
        create_app(named[:1])(prog_name="mirrorscope")
    except mirrorscope.MirrorscopeError as error:
        say(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, mirrorscope.UsageError) else 1)
