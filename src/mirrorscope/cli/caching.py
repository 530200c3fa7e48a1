"""`mirrorscope cache`."""

from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli.output import announce


def cache(
    clear: Annotated[
        bool, typer.Option("--clear", help="Remove all but the downloaded weights.")
    ] = False,
) -> None:
    """Show or clear the results that are kept between runs.

    MIRRORSCOPE_CACHE moves them, and MIRRORSCOPE_CACHE_LIMIT limits their size.
    """
    announce(mirrorscope.cache(clear=clear), None)
