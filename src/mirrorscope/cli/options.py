"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

NETWORK, MACHINE = "Network", "Machine"

OneSource: TypeAlias = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A folder, quoted glob, CSV list, archive or URL.")
]
Labels: TypeAlias = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="A table of file,label,group; COCO JSON; a YOLO data.yaml; or a Pascal VOC folder.",
        show_default="found in SOURCE",
    ),
]
Weights: TypeAlias = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A file of weights to use in place of the download.",
        rich_help_panel=NETWORK,
    ),
]
Workers: TypeAlias = Annotated[
    int | None, typer.Option(help="Threads.", show_default="one per core", rich_help_panel=MACHINE)
]
Strict: TypeAlias = Annotated[bool, typer.Option("--strict", help="Exit 1 if any file is skipped.")]
Axis: TypeAlias = Annotated[
    Literal["left-right", "up-down", "both"],
    typer.Option(help="The mirror; both is one score, for the 180-degree turn."),
]
Preset: TypeAlias = Annotated[
    Literal["default", "paper", "toolbox"],
    typer.Option(
        help="ResNet-18, the paper's CaffeNet, or the Aesthetics Toolbox's AlexNet.",
        rich_help_panel=NETWORK,
    ),
]


def _from_preset(meaning: str) -> Any:
    return typer.Option(help=meaning, show_default="the preset's", rich_help_panel=NETWORK)


Backbone: TypeAlias = Annotated[
    str | None, _from_preset("resnet18, resnet50, caffenet, alexnet or a timm model.")
]
Layer: TypeAlias = Annotated[str | None, _from_preset("conv1 and layer1-4, or conv1-5.")]
Grid: TypeAlias = Annotated[int | None, _from_preset("Pooling cells along a side.")]
Size: TypeAlias = Annotated[int | None, _from_preset("The side that images are resized to.")]
Out: TypeAlias = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder for the report and its tables.")
]
Seed: TypeAlias = Annotated[int, typer.Option(help="Decides every random choice.")]
Subset: TypeAlias = Annotated[
    Literal["all", "text", "no-text"],
    typer.Option(help="Use all images, only those with text, or only those without."),
]
Device: TypeAlias = Annotated[
    str, typer.Option(help="cpu; with the torch extra cuda, mps or auto.", rich_help_panel=NETWORK)
]
Precision: TypeAlias = Annotated[
    Literal["auto", "int8", "full"],
    typer.Option(help="8-bit integers are faster; full is floats.", rich_help_panel=NETWORK),
]
Transform: TypeAlias = Annotated[
    Literal["hflip", "vflip", "rot180"],
    typer.Option(help="Left-right flip, up-down flip or 180-degree turn."),
]
Sources: TypeAlias = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...", help="Folders, images, globs, CSV lists, archives or URLs."
    ),
]
Table: TypeAlias = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write .csv, .json or .parquet in place of printing."),
]
Engine: TypeAlias = Annotated[
    Literal["local", "ray"],
    typer.Option(help="Threads, or Ray Data (the ray extra).", rich_help_panel=MACHINE),
]
Address: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="The Ray cluster to join.",
        show_default="a new local one",
        rich_help_panel=MACHINE,
    ),
]
