"""`cache` and its result."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from mirrorscope.engine.cache import ResultCache, cache_limit
from mirrorscope.storage.places import cache_folder


@dataclass(frozen=True)
class CacheInfo:
    """Sizes are in bytes. The `limit` is on the results, and 0 if they are not kept."""

    folder: Path
    results: int
    result_bytes: int
    network_bytes: int
    limit: int

    def __str__(self) -> str:
        limit = f"limit {self.limit / 1e6:,.0f} MB" if self.limit else "turned off"
        return (
            f"Folder: {self.folder}\n"
            f"Results: {self.results:,} in {self.result_bytes / 1e6:,.1f} MB ({limit})\n"
            f"Networks: {self.network_bytes / 1e6:,.1f} MB"
        )


def cache(*, clear: bool = False) -> CacheInfo:
    """Say what the cache holds.

    Args:
        clear: First remove every kept result and built network. Downloaded weights stay.
    """
    folder, limit = cache_folder(), cache_limit()
    with closing(ResultCache(limit)) as results:
        exists = results.path.exists()
        if clear:
            shutil.rmtree(folder / "graphs", ignore_errors=True)
        if clear and exists:
            results.clear()
        entries = results.entries() if exists else 0
    networks = (path for name in ("graphs", "hub") for path in (folder / name).rglob("*"))
    return CacheInfo(folder, entries, _size(results.files()), _size(networks), limit)


def _size(paths: Iterable[Path]) -> int:
    return sum(path.lstat().st_size for path in paths if path.is_file())
