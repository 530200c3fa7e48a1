"""`mirrorscope symmetry`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import mirrorscope
from mirrorscope.cli.options import NETWORK, Strict, Weights, Workers
from mirrorscope.cli.output import printable, report_skipped, say
from mirrorscope.storage.tables import encode_csv


def symmetry(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="Folders, image files, globs or CSV lists."),
    ],
    axis: Annotated[
        Literal["left-right", "up-down", "both"],
        typer.Option(help="The mirror; both is one score, for the 180-degree turn."),
    ] = "left-right",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write .csv, .json or .parquet in place of printing."),
    ] = None,
    strict: Strict = False,
    backbone: Annotated[
        str | None,
        typer.Option(
            help="resnet18 or resnet50.", show_default="resnet18", rich_help_panel=NETWORK
        ),
    ] = None,
    layer: Annotated[
        str | None,
        typer.Option(
            help="conv1, layer1 to layer4.", show_default="layer2", rich_help_panel=NETWORK
        ),
    ] = None,
    grid: Annotated[
        int | None,
        typer.Option(help="Pooling cells along a side.", show_default="8", rich_help_panel=NETWORK),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            help="Side that images are resized to.", show_default="128", rich_help_panel=NETWORK
        ),
    ] = None,
    weights: Weights = None,
    workers: Workers = None,
) -> None:
    """Score how symmetric each image looks, from 0 to 1.

    Example: mirrorscope symmetry photos/ --out scores.csv
    """
    result = mirrorscope.score_symmetry(
        sources,
        axis=axis,
        backbone=backbone,
        layer=layer,
        grid=grid,
        size=size,
        weights=weights,
        out=out,
        workers=workers,
        progress=True,
    )
    if out is not None:
        say(f"Wrote {out}", err=True)
    elif sys.stdout.isatty():
        _print_table(result)
    else:
        table = encode_csv(type(result.rows[0]), result.rows)
        sys.stdout.buffer.write(table)
    skipped = [(row.file, row.error) for row in result.rows if row.error]
    report_skipped(skipped, len(result.rows), strict=strict)


def _print_table(result: "mirrorscope.SymmetryResult") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column("file", overflow="fold"), Column("symmetry", justify="right")]
    table = Table(*columns, Column("error", style="red"), box=None, pad_edge=False)
    for row in result.rows:
        score = "" if row.symmetry is None else f"{row.symmetry:.3f}"
        table.add_row(printable(row.file), score, printable(row.error or ""))
    Console(markup=False, emoji=False, highlight=False).print(table)
