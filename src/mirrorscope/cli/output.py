"""Print to the terminal, keeping file and class names plain text."""

import re
import sys

import typer


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def say(line: str, *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding), file=stream)


def report_skipped(skipped: list[tuple[str, str]], total: int, *, strict: bool) -> None:
    """Say in one line what was skipped, and exit 1 if that fails the run."""
    if not skipped:
        return
    file, reason = skipped[0]
    failed = strict or len(skipped) == total
    lead = f"Skipped {len(skipped):,} of {total:,} files, such as " if total > 1 else ""
    say(f"{'Error: ' if failed else ''}{lead}{file}: {reason}.", err=True)
    if failed:
        raise typer.Exit(1)
