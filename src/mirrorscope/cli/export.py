"""`mirrorscope export`."""

from pathlib import Path
from typing import Any

import mirrorscope
from mirrorscope.cli import options
from mirrorscope.cli.command import Option, command
from mirrorscope.cli.output import report_skipped, say


@command(
    "export",
    source=options.SOURCE,
    policy=Option("An audit's policy.json.", "FILE"),
    out=Option("A new folder outside the source.", "DIR"),
    labels=options.LABELS,
    strict=options.STRICT,
    workers=options.WORKERS,
)
def export(out: Path, strict: bool, **given: Any) -> None:
    """Write the flipped, relabelled copies that a policy permits, in the source's format.

    Example: mirrorscope export photos/ --policy report/policy.json --out flipped/
    """
    result = mirrorscope.export(**given, out=out, progress=True)
    say(f"Wrote {result.written:,} flipped copies to {out}.")
    for reason, count in result.left_out.items():
        say(f"Left out {count:,} {reason}.")
    if result.unmirrored_columns:
        columns = ", ".join(result.unmirrored_columns)
        say(f"Copied unchanged, so check that they hold no direction or position: {columns}.")
    for problem in result.label_problems[:1]:
        count = len(result.label_problems)
        say(f"Problems in the labels: {count:,}, such as {problem.file}: {problem.reason}.")
    report_skipped(result.skipped, result.written + len(result.skipped), strict=strict)
