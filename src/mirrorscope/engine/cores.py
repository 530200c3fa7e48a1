"""How many cores this process may use, and how many linear algebra should."""

import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path, PurePosixPath

from threadpoolctl import threadpool_limits

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available_cores() -> int:
    """A container sees all of its machine's cores, but is paused whenever it passes its quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *map(math.ceil, _quotas())])


def serial_blas() -> AbstractContextManager[object]:
    """For many small products, and for work that is spread over the cores already.

    NumPy and SciPy each bring a pool of threads. Called in turn, one pool spins while the other
    works, which takes three times as long as no pool at all.
    """
    return threadpool_limits(1, "blas")


def _quotas() -> Iterator[float]:
    """In cores, of this process's control group and of each one above it."""
    groups = {PurePosixPath()}
    with suppress(OSError, ValueError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                groups |= {own, *own.parents}
    for group in groups:
        version_1 = [_GROUPS / "cpu" / group / f"cpu.cfs_{name}_us" for name in ("quota", "period")]
        for files in ([_GROUPS / group / "cpu.max"], version_1):
            with suppress(OSError, ValueError):  # No quota is written as "max", or as -1.
                quota, period = (int(word) for file in files for word in file.read_text().split())
                if quota > 0:
                    yield quota / period
