"""`mirrorscope export`."""

from pathlib import Path
from typing import Annotated

import typer

import mirrorscope
from mirrorscope.cli.options import Labels, OneSource, Strict, Workers
from mirrorscope.cli.output import report_skipped, say


def export(
    source: OneSource,
    policy: Annotated[Path, typer.Option(metavar="FILE", help="An audit's policy.json.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder outside the source.")],
    labels: Labels = None,
    strict: Strict = False,
    workers: Workers = None,
) -> None:
    """Write the flipped, relabelled copies that a policy permits, in the source's format.

    Example: mirrorscope export photos/ --policy report/policy.json --out flipped/
    """
    result = mirrorscope.export(
        source, policy=policy, out=out, labels=labels, workers=workers, progress=True
    )
    say(f"Wrote {result.written:,} flipped copies to {out}.")
    for reason, count in result.left_out.items():
        say(f"Left out {count:,} {reason}.")
    if result.unmirrored_columns:
        columns = ", ".join(result.unmirrored_columns)
        say(f"Copied unchanged, so check that they hold no direction or position: {columns}.")
    for problem in result.label_problems[:1]:
        count = len(result.label_problems)
        say(f"Problems in the labels: {count:,}, such as {problem.file}: {problem.reason}.")
    skipped = [(problem.file, problem.reason) for problem in result.skipped]
    report_skipped(skipped, result.written + len(skipped), strict=strict)
