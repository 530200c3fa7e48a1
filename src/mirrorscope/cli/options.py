"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

NETWORK = "Network"

Weights: TypeAlias = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A safetensors or npz file to use in place of the download.",
        rich_help_panel=NETWORK,
    ),
]
Workers: TypeAlias = Annotated[
    int | None,
    typer.Option(help="Threads.", show_default="one per core", rich_help_panel=NETWORK),
]
Strict: TypeAlias = Annotated[bool, typer.Option("--strict", help="Exit 1 if any file is skipped.")]
