"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

NETWORK = "Network"

OneSource: TypeAlias = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A folder, a quoted glob or a CSV list.")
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
        help="A safetensors or npz file to use in place of the download.",
        rich_help_panel=NETWORK,
    ),
]
Workers: TypeAlias = Annotated[
    int | None, typer.Option(help="Threads.", show_default="one per core")
]
Strict: TypeAlias = Annotated[bool, typer.Option("--strict", help="Exit 1 if any file is skipped.")]
