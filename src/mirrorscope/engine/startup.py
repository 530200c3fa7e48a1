"""Set up the engine that a command runs on."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Literal, TypeAlias

from mirrorscope.engine.cache import ResultCache, cache_limit
from mirrorscope.engine.progress import progress_bars
from mirrorscope.engine.ray_cluster import connected
from mirrorscope.engine.runner import Engine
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
    with progress_bars(progress) as advance, closing(ResultCache(limit)) as cache:
        local = Engine(workers, advance, cache if limit else None)
        if engine == "local":
            yield local
            return
        require_extra("ray", "--engine ray", "ray", "pandas")
        with connected(address, workers, limit) as cluster:
            yield replace(local, cluster=cluster)
