"""Progress bars on a terminal, or reports to whoever listens."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mirrorscope.engine.runner import Progress

listener: ContextVar[Progress | None] = ContextVar("listener", default=None)
"""If set, it hears of every command's progress in place of the terminal."""


@contextmanager
def progress_bars(progress: bool) -> Iterator[Progress | None]:
    """A bar per step on standard error, if asked for and that is a terminal."""
    if listener.get() or not (progress and sys.stderr.isatty()):
        yield listener.get()
        return
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    tasks: dict[str, bars.TaskID] = {}

    def advance(step: str, done: int, total: int) -> None:
        if step not in tasks:
            display.start()
            tasks[step] = display.add_task(step, total=total)
        display.update(tasks[step], completed=done, total=total, visible=done < total)

    try:
        yield advance
    finally:
        display.stop()
