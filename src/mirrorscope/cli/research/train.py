"""`mirrorscope train`."""

import os
from typing import Any

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.command import Option, command
from mirrorscope.cli.output import announce, report_skipped


def _recipe(meaning: str, shown_default: str | None = "the preset's") -> Option:
    return Option(meaning, panel="Recipe", shown_default=shown_default)


@command(
    "train",
    source=options.SOURCE,
    out=Option("The folder for the model.", "DIR"),
    labels=options.GROUP_LABELS,
    preset=Option("auto suits the machine; photos and faces are the paper's."),
    resume=Option("Go on from the checkpoint."),
    transform=options.TRANSFORM,
    subset=options.SUBSET,
    strict=options.STRICT,
    seed=options.SEED,
    backbone=_recipe("A timm model."),
    size=_recipe("The side of the input."),
    preprocess=_recipe(
        "Resize a random inner crop, cut a random window, or resize the whole image."
    ),
    start=_recipe("ImageNet weights with a fitted probe or without, or none."),
    weights=options.WEIGHTS,
    test=_recipe("The fraction or the number of images to hold out."),
    epochs=_recipe("Passes over the training images.", "6 to 30"),
    batch=_recipe("Images a step, each with its reflection."),
    lr=_recipe("The learning rate.", "searched for"),
    recipe=_recipe("Classify each image by SGD, or rank it above its reflection by AdamW.", None),
    batches=_recipe("Whether a reflection is in its image's batch.", None),
    device=Option("auto, cpu, cuda or mps.", panel=options.MACHINE),
    precision=Option("auto is mixed where that is faster.", panel=options.MACHINE),
    workers=options.WORKERS,
)
def train(strict: bool, **given: Any) -> None:
    """Train a network to tell images from their reflections. This needs the torch extra.

    Example: mirrorscope train photos/ --out model/
    """
    result = mirrorscope.train(**given, progress=True)
    if os.environ.get("RANK", "0") == "0":
        announce(result, given["out"])
        report_skipped(result.summary.skipped, len(result.images), strict=strict)
