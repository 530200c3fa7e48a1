"""`mirrorscope audit` and `mirrorscope demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.options import NETWORK, Labels, OneSource, Out, Strict, Weights, Workers
from mirrorscope.cli.output import announce, report_skipped

_STATISTICS = "Statistics"


def audit(
    source: OneSource,
    out: Out,
    labels: Labels = None,
    transform: options.Transform = "hflip",
    check: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Exit 1 if the data contradict this saved policy.json."),
    ] = None,
    text: Annotated[
        Literal["sample", "all", "off"],
        typer.Option(help="Read lettering in 400 images, in all (for flip_safe), or in none."),
    ] = "sample",
    subset: options.Subset = "all",
    strict: Strict = False,
    sample: Annotated[
        int,
        typer.Option(help="Most images for the verdict; 0 for all.", rich_help_panel=_STATISTICS),
    ] = 4000,
    alpha: Annotated[
        float, typer.Option(help="False-alarm rate to accept.", rich_help_panel=_STATISTICS)
    ] = 0.05,
    seed: Annotated[
        int,
        typer.Option(help="Decides samples, crops and null draws.", rich_help_panel=_STATISTICS),
    ] = 0,
    backbone: Annotated[
        str, typer.Option(help="resnet18, resnet50 or a timm model.", rich_help_panel=NETWORK)
    ] = "resnet18",
    size: Annotated[
        int, typer.Option(help="Side of the crops that the probe sees.", rich_help_panel=NETWORK)
    ] = 288,
    weights: Weights = None,
    device: options.Device = "cpu",
    precision: options.Precision = "auto",
    engine: options.Engine = "local",
    address: options.Address = None,
    workers: Workers = None,
) -> None:
    """Find out whether mirroring changes a set of images, and which classes you may flip.

    Example: mirrorscope audit photos/ --out report/
    """
    result = mirrorscope.audit(
        source,
        out=out,
        labels=labels,
        transform=transform,
        check=check,
        text=text,
        subset=subset,
        sample=sample,
        alpha=alpha,
        seed=seed,
        backbone=backbone,
        size=size,
        weights=weights,
        device=device,
        precision=precision,
        engine=engine,
        address=address,
        workers=workers,
        progress=True,
    )
    announce(result, out)
    skipped = [(row.file, row.error) for row in result.images if row.error]
    report_skipped(skipped, len(result.images), strict=strict)
    if result.summary.contradictions:
        raise typer.Exit(1)


def demo(out: Out = Path("demo-report"), weights: Weights = None) -> None:
    """Audit a built-in set of drawn signs. Only the network's weights are downloaded."""
    announce(mirrorscope.demo(out=out, weights=weights, progress=True), out)
