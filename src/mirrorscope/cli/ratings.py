"""`mirrorscope agree` and `mirrorscope study`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.output import announce, report_skipped, say


def agree(
    source: options.OneSource,
    ratings: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="A table of file,rater,rating, or file and a column per rater."
        ),
    ],
    out: options.Out,
    axis: options.Axis = "left-right",
    seed: Annotated[int, typer.Option(help="Decides the folds and the halves of the raters.")] = 0,
    strict: options.Strict = False,
    preset: options.Preset = "default",
    backbone: options.Backbone = None,
    layer: options.Layer = None,
    grid: options.Grid = None,
    size: options.Size = None,
    weights: options.Weights = None,
    workers: options.Workers = None,
) -> None:
    """Compare symmetry scores with people's ratings, at every layer and grid.

    Example: mirrorscope agree covers/ --ratings ratings.csv --out agreement/
    """
    result = mirrorscope.agree(
        source,
        ratings=ratings,
        out=out,
        seed=seed,
        axis=axis,
        preset=preset,
        backbone=backbone,
        layer=layer,
        size=size,
        grid=grid,
        weights=weights,
        workers=workers,
        progress=True,
    )
    announce(result, out)
    skipped = [(image.file, image.error) for image in result.images if image.error]
    report_skipped(skipped, len(result.images), strict=strict)


def study(
    source: options.OneSource,
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="The folder for the answers. A study begun there resumes."
        ),
    ],
    host: Annotated[
        str, typer.Option(help="The address to listen on. The study has no password.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 for any free one.")] = 8000,
    seed: Annotated[int, typer.Option(help="Decides each rater's order of images.")] = 0,
) -> None:
    """Collect symmetry ratings from people, on a local web page.

    Example: mirrorscope study covers/ --out study/
    """
    with mirrorscope.study(source, out=out, host=host, port=port, seed=seed, progress=True) as live:
        skipped = [(problem.file, problem.reason) for problem in live.skipped]
        report_skipped(skipped, live.images + len(skipped), strict=False)
        say(f"The study of {live.images:,} images is at {live.url}")
        say(f"Every answer goes into {live.ratings} at once. Stop with Ctrl-C.")
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            live.wait()
