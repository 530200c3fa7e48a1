"""Set up the engine that a command runs on."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Literal, TypeAlias

from mirrorscope.engine.cache import ResultCache, cache_limit
from mirrorscope.engine.ray_cluster import connected
from mirrorscope.engine.runner import Engine, Progress
from mirrorscope.errors import UsageError, require_choice, require_extra

EngineName: TypeAlias = Literal["local", "ray"]


@contextmanager
def running_engine(
    workers: int | None, progress: bool, engine: EngineName = "local", address: str | None = None
) -> Iterator[Engine]:
    """An engine with the user's cache."""
    require_choice("engine", engine, EngineName)
    if address is not None and engine != "ray":
        raise UsageError("--address names a Ray cluster. Add --engine ray.")
    limit = cache_limit()
    with _bars(progress) as advance, closing(ResultCache(limit)) as cache:
        local = Engine(workers, advance, cache if limit else None)
        if engine == "local":
            yield local
            return
        require_extra("ray", "--engine ray", "ray", "pandas")
        with connected(address, workers, limit) as cluster:
            yield replace(local, cluster=cluster)


@contextmanager
def _bars(progress: bool) -> Iterator[Progress | None]:
    """A bar per step on standard error, if asked for and that is a terminal."""
    if not (progress and sys.stderr.isatty()):
        yield None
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
