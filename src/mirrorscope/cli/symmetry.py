"""`mirrorscope symmetry` and `mirrorscope axes`."""

from pathlib import Path
from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.output import show_table
from mirrorscope.errors import UsageError

_PART = "Part of the image"


def symmetry(
    sources: options.Sources,
    axis: options.Axis = "left-right",
    out: options.Table = None,
    maps: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Draw where symmetry breaks, into a new folder."),
    ] = None,
    mapping: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Predict ratings with agree's mapping.json.")
    ] = None,
    strict: options.Strict = False,
    box: Annotated[
        str | None,
        typer.Option(metavar="X1,Y1,X2,Y2", help="Score only this box.", rich_help_panel=_PART),
    ] = None,
    about: Annotated[
        str | None,
        typer.Option(
            metavar="X1,Y1,X2,Y2,W",
            help="Score about this axis; the width W is optional.",
            rich_help_panel=_PART,
        ),
    ] = None,
    preset: options.Preset = "default",
    backbone: options.Backbone = None,
    layer: options.Layer = None,
    grid: options.Grid = None,
    size: options.Size = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            help="For --backbone pixels, the baseline.",
            show_default="0.05",
            rich_help_panel=options.NETWORK,
        ),
    ] = None,
    weights: options.Weights = None,
    device: options.Device = "cpu",
    precision: options.Precision = "auto",
    engine: options.Engine = "local",
    address: options.Address = None,
    workers: options.Workers = None,
) -> None:
    """Score how symmetric each image looks, from 0 to 1.

    Example: mirrorscope symmetry photos/ --out scores.csv
    """
    result = mirrorscope.score_symmetry(
        sources,
        axis=axis,
        preset=preset,
        backbone=backbone,
        layer=layer,
        grid=grid,
        size=size,
        threshold=threshold,
        box=_numbers("--box", box),
        about=_numbers("--about", about),
        mapping=mapping,
        weights=weights,
        device=device,
        precision=precision,
        out=out,
        maps=maps,
        engine=engine,
        address=address,
        workers=workers,
        progress=True,
    )
    show_table(result.rows, out, strict=strict, omit=result._unused_columns())


def axes(
    sources: options.Sources,
    top: Annotated[int, typer.Option(help="The most axes to give for an image.")] = 3,
    out: options.Table = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw the axes, into a new folder.")
    ] = None,
    strict: options.Strict = False,
    weights: options.Weights = None,
    precision: options.Precision = "auto",
    engine: options.Engine = "local",
    address: options.Address = None,
    workers: options.Workers = None,
) -> None:
    """Find mirror axes at any position and angle.

    Example: mirrorscope axes photos/ --out axes.csv --draw drawn/
    """
    result = mirrorscope.find_axes(
        sources,
        top=top,
        weights=weights,
        precision=precision,
        out=out,
        draw=draw,
        engine=engine,
        address=address,
        workers=workers,
        progress=True,
    )
    show_table(result.rows, out, strict=strict)


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise UsageError(
            f"{flag} takes numbers with commas between, such as 10,20,200,150."
        ) from None
