"""`mirrorscope train`, `evaluate` and `cues`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.output import announce, report_skipped

_RECIPE = "Recipe"

ModelFolder: TypeAlias = Annotated[
    Path, typer.Argument(metavar="MODEL", help="The folder of a training run or of an audit.")
]
Groups: TypeAlias = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of file,group.", show_default="found in SOURCE"),
]


def _recipe(meaning: str, default: str | bool = "the preset's") -> Any:
    return typer.Option(help=meaning, show_default=default, rich_help_panel=_RECIPE)


def train(
    source: options.OneSource,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model.")],
    labels: Groups = None,
    preset: Annotated[
        Literal["auto", "photos", "faces"],
        typer.Option(help="auto suits the machine; photos and faces are the paper's."),
    ] = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    transform: options.Transform = "hflip",
    subset: options.Subset = "all",
    strict: options.Strict = False,
    seed: options.Seed = 0,
    backbone: Annotated[str | None, _recipe("A timm model.")] = None,
    size: Annotated[int | None, _recipe("The side of the input.")] = None,
    preprocess: Annotated[
        Literal["inner", "crop", "resize"] | None,
        _recipe("Resize a random inner crop, cut a random window, or resize the whole image."),
    ] = None,
    start: Annotated[
        Literal["probe", "imagenet", "scratch"] | None,
        _recipe("ImageNet weights with a fitted probe or without, or none."),
    ] = None,
    weights: options.Weights = None,
    test: Annotated[
        float | None, _recipe("The fraction or the number of images to hold out.")
    ] = None,
    epochs: Annotated[int | None, _recipe("Passes over the training images.", "6 to 30")] = None,
    batch: Annotated[int | None, _recipe("Images a step, each with its reflection.")] = None,
    lr: Annotated[float | None, _recipe("The learning rate.", "searched for")] = None,
    batches: Annotated[
        Literal["shared", "independent"],
        _recipe("Whether a reflection shares its image's batch.", True),
    ] = "shared",
    device: Annotated[
        str, typer.Option(help="auto, cpu, cuda or mps.", rich_help_panel=options.MACHINE)
    ] = "auto",
    precision: Annotated[
        Literal["auto", "mixed", "full"],
        typer.Option(help="auto is mixed where that is faster.", rich_help_panel=options.MACHINE),
    ] = "auto",
    workers: options.Workers = None,
) -> None:
    """Train a network to tell images from their reflections. This needs the torch extra.

    Example: mirrorscope train photos/ --out model/
    """
    result = mirrorscope.train(
        source,
        out=out,
        labels=labels,
        preset=preset,
        backbone=backbone,
        size=size,
        preprocess=preprocess,
        start=start,
        weights=weights,
        test=test,
        epochs=epochs,
        batch=batch,
        lr=lr,
        batches=batches,
        transform=transform,
        subset=subset,
        device=device,
        precision=precision,
        resume=resume,
        seed=seed,
        workers=workers,
        progress=True,
    )
    if os.environ.get("RANK", "0") == "0":
        announce(result, out)
        report_skipped(
            [(p.file, p.reason) for p in result.summary.skipped], len(result.images), strict=strict
        )


def evaluate(
    model: ModelFolder,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="A collection for each column.")
    ],
    out: options.Out,
    compare: Annotated[
        list[Path] | None, typer.Option(metavar="MODEL", help="Another model, for another row.")
    ] = None,
    labels: Groups = None,
    subset: options.Subset = "all",
    sample: Annotated[int, typer.Option(help="Most images of a collection; 0 for all.")] = 0,
    strict: options.Strict = False,
    seed: options.Seed = 0,
    engine: options.Engine = "local",
    address: options.Address = None,
    workers: options.Workers = None,
) -> None:
    """Test a model on other collections, without fine-tuning.

    Example: mirrorscope evaluate model/ photos/ faces/ --out report/
    """
    from mirrorscope.images.sources.locations import without_secrets

    named = {Path(without_secrets(source)).resolve().name: source for source in sources}
    result = mirrorscope.evaluate(
        [model, *(compare or [])],
        named
        if len(named) == len(sources)
        else {without_secrets(source): source for source in sources},
        out=out,
        labels=labels,
        subset=subset,
        sample=sample,
        seed=seed,
        engine=engine,
        address=address,
        workers=workers,
        progress=True,
    )
    announce(result, out)
    files = len({(row.tested_on, row.file) for row in result.scores})
    report_skipped([(p.file, p.reason) for p in result.summary.skipped], files, strict=strict)


def cues(
    model: ModelFolder,
    source: options.OneSource,
    out: options.Out,
    labels: Groups = None,
    clusters: Annotated[
        int | None, typer.Option(help="The k of k-means.", show_default="images / 20, up to 500")
    ] = None,
    maps: Annotated[
        Literal["paired", "single"],
        typer.Option(help="The image's map less its reflection's, or alone as in the paper."),
    ] = "paired",
    features: Annotated[
        Literal["close-up", "last-layer"],
        typer.Option(
            help="Cluster close-ups of the peaks, or the model's features as in the paper."
        ),
    ] = "close-up",
    colours: Annotated[
        Literal["viridis", "jet"], typer.Option(help="The paper's are jet.")
    ] = "viridis",
    sides: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with left or right for each file.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The column of --sides to check.")] = None,
    subset: options.Subset = "all",
    sample: Annotated[int, typer.Option(help="Most images to map, up to 20000.")] = 10_000,
    strict: options.Strict = False,
    seed: options.Seed = 0,
    engine: options.Engine = "local",
    address: options.Address = None,
    workers: options.Workers = None,
) -> None:
    """Show what a model looks at: activation maps, and clusters of cues.

    Example: mirrorscope cues model/ photos/ --out cues/
    """
    result = mirrorscope.cues(
        model,
        source,
        out=out,
        labels=labels,
        clusters=clusters,
        maps=maps,
        features=features,
        colours=colours,
        sides=sides,
        column=column,
        subset=subset,
        sample=sample,
        seed=seed,
        engine=engine,
        address=address,
        workers=workers,
        progress=True,
    )
    announce(result, out)
    report_skipped(
        [(p.file, p.reason) for p in result.summary.skipped], len(result.images), strict=strict
    )
