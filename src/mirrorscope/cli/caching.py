"""`mirrorscope cache`."""

from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli.output import announce


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove all but the downloaded weights.")] = False,
) -> None:
    """Show or clear the kept results. MIRRORSCOPE_CACHE moves them; MIRRORSCOPE_CACHE_LIMIT caps them."""
    announce(mirrorscope.cache(clear=clear), None)
