"""`mirrorscope commute`, `confirm` and `camera`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.output import announce, report_skipped, say
from mirrorscope.errors import UsageError

_STEPS = (
    "Steps joined by +: demosaic, jpeg, exact-jpeg, webp, resize, opencv-resize, centre-crop, "
    "random-crop, aberration, or your own module:function. Options follow a colon."
)
_MOST_RANGE = 10_000


def commute(
    process: Annotated[str, typer.Argument(help=_STEPS)],
    out: options.Out,
    transform: Annotated[
        Literal["hflip", "vflip", "rot180", "translate"],
        typer.Option(help="Left-right flip, up-down flip, 180-degree turn or sideways shift."),
    ] = "hflip",
    sizes: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Widths and heights, as in 99,100,220-228.", show_default="96-128"
        ),
    ] = None,
    phases: Annotated[int, typer.Option(help="The longest period for the glide test.")] = 16,
    shift: Annotated[int, typer.Option(help="Pixels to move by, for translate.")] = 16,
    seed: options.Seed = 0,
) -> None:
    """Find out whether a processing pipeline leaves a left-right trace, and at which sizes.

    Example: mirrorscope commute demosaic+jpeg:quality=90 --out report/
    """
    result = mirrorscope.commute(
        process,
        out=out,
        transform=transform,
        sizes=None if sizes is None else _sizes("--sizes", sizes),
        phases=phases,
        shift=shift,
        seed=seed,
    )
    announce(result, out)


def confirm(
    processes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PROCESS]...", help="As for commute.", show_default="the paper's"),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a report.")] = None,
    learner: Annotated[
        Literal["probe", "network"],
        typer.Option(help="A linear probe, or a network from scratch (the torch extra)."),
    ] = "probe",
    widths: Annotated[
        str, typer.Option(metavar="LIST", help="Sides of the uncropped images.")
    ] = "99,100,112",
    crops: Annotated[bool, typer.Option(help="Add a case of random crops.")] = True,
    images: Annotated[int, typer.Option(help="Images in a case; half are held out.")] = 400,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Check commute's predictions by learning from processed noise.

    Example: mirrorscope confirm
    """
    result = mirrorscope.confirm(
        processes or None,
        out=out,
        learner=learner,
        widths=_sizes("--widths", widths),
        crops=crops,
        images=images,
        seed=seed,
        workers=workers,
        progress=True,
    )
    announce(result, out)


def camera(
    source: options.OneSource,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file for the profile.")],
    strict: options.Strict = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Fit a trace profile to one camera's untouched photos, for detect --camera.

    Example: mirrorscope camera originals/ --out camera.json
    """
    profile = mirrorscope.fit_camera(source, out=out, seed=seed, workers=workers, progress=True)
    announce(profile, None)
    say(f"Wrote {out}")
    skipped = [(problem.file, problem.reason) for problem in profile.skipped]
    report_skipped(skipped, profile.reliability.photos + len(skipped), strict=strict)


def _sizes(flag: str, text: str) -> list[int]:
    try:
        ends = [[int(end) for end in part.split("-", 1)] for part in text.split(",") if part]
    except ValueError:
        ends = [[1, 0]]
    if not all(0 <= part[-1] - part[0] < _MOST_RANGE for part in ends):
        raise UsageError(f"{flag} takes whole numbers and ranges, such as 99,100,220-228.")
    return [size for part in ends for size in range(part[0], part[-1] + 1)]
