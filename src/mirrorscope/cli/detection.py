"""`mirrorscope detect` and `mirrorscope unmirror`."""

from pathlib import Path
from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.output import say, show_table

_EVIDENCE = "Evidence"


def detect(
    sources: options.Sources,
    out: options.Table = None,
    review: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write an HTML page to check the verdicts on."),
    ] = None,
    prior: Annotated[
        float, typer.Option(help="The fraction that you expect to be mirrored.")
    ] = 0.5,
    confidence: Annotated[float, typer.Option(help="The probability that a verdict needs.")] = 0.9,
    strict: options.Strict = False,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER",
            help="Similar photos that are the right way round.",
            rich_help_panel=_EVIDENCE,
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder of a training run or an audit.",
            rich_help_panel=_EVIDENCE,
        ),
    ] = None,
    camera: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER",
            help="The same camera's untouched photos, or their saved profile.",
            rich_help_panel=_EVIDENCE,
        ),
    ] = None,
    text: Annotated[bool, typer.Option(help="Look for text.", rich_help_panel=_EVIDENCE)] = True,
    weights: options.Weights = None,
    seed: options.Seed = 0,
    engine: options.Engine = "local",
    address: options.Address = None,
    workers: options.Workers = None,
) -> None:
    """Say whether each photo is mirrored, how probably, and why.

    Example: mirrorscope detect scans/ --out verdicts.csv --review review.html
    """
    result = mirrorscope.detect(
        sources,
        reference=reference,
        model=model,
        camera=camera,
        prior=prior,
        confidence=confidence,
        text=text,
        out=out,
        review=review,
        weights=weights,
        seed=seed,
        engine=engine,
        address=address,
        workers=workers,
        progress=True,
    )
    for warning in result.warnings:
        say(f"Warning: {warning}", err=True)
    verdicts = [row.verdict for row in result.rows]
    if len(verdicts) > 1:
        say(
            ", ".join(f"{verdicts.count(v):,} {v}" for v in ("mirrored", "original", "unsure")),
            err=True,
        )
    if review:
        say(f"Review: {review}", err=True)
    show_table(result.rows, out, strict=strict)


def unmirror(
    table: Annotated[
        Path, typer.Argument(help="A table of file,verdict from detect or its review page.")
    ],
    source: Annotated[
        Path, typer.Option(metavar="FOLDER", help="The folder that holds the files.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the corrected copies.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite copies that exist.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be done.")] = False,
    strict: options.Strict = False,
    workers: options.Workers = None,
) -> None:
    """Write corrected copies of the mirrored photos, without loss. Originals are not touched.

    Example: mirrorscope unmirror reviewed.csv --source scans/ --out corrected/
    """
    result = mirrorscope.unmirror(
        table, source=source, out=out, force=force, dry_run=dry_run, workers=workers, progress=True
    )
    if not result.rows:
        say("The table calls no file mirrored, so there is nothing to correct.", err=True)
        return
    done = sum(row.error is None for row in result.rows)
    say(
        f"{'Would write' if dry_run else 'Wrote'} {done:,} of {len(result.rows):,} copies to {out}",
        err=True,
    )
    show_table(result.rows, None, strict=strict)
