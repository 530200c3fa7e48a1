"""`mirrorscope cache`."""

import mirrorscope
from mirrorscope.cli.command import Option, command
from mirrorscope.cli.output import announce


@command("cache", clear=Option("Remove all but the downloaded weights."))
def cache(clear: bool) -> None:
    """Show or clear the results that are kept between runs.

    MIRRORSCOPE_CACHE moves them, and MIRRORSCOPE_CACHE_LIMIT limits their size.
    """
    announce(mirrorscope.cache(clear=clear), None)
