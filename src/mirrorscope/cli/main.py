"""The `mirrorscope` command."""

import logging
import sys
import warnings
from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli import audit, caching, detection, export, models, processing, ratings, symmetry
from mirrorscope.cli.output import say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(audit.audit)
app.command()(export.export)
app.command()(symmetry.symmetry)
app.command()(symmetry.axes)
app.command()(ratings.agree)
app.command()(ratings.study)
app.command()(detection.detect)
app.command()(detection.unmirror)
app.command()(models.train)
app.command()(models.evaluate)
app.command()(models.cues)
app.command()(processing.commute)
app.command()(processing.confirm)
app.command()(processing.camera)
app.command()(caching.cache)
app.command()(audit.demo)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mirrorscope {mirrorscope.__version__}")
        raise typer.Exit


@app.callback()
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
        app(prog_name="mirrorscope")
    except mirrorscope.MirrorscopeError as error:
        say(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, mirrorscope.UsageError) else 1)
