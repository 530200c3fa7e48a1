"""Stream a collection through a pool of threads."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from mirrorscope.engine.cache import ResultCache
from mirrorscope.engine.jobs import CHANGED, Job
from mirrorscope.engine.packing import pack, unpack
from mirrorscope.errors import ImageError, require_at_least
from mirrorscope.images.decode import Content
from mirrorscope.images.samples import Sample

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[str, int, int], None]
"""Told the name of a step, how many items are done, and how many there are."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Engine:
    """Each thread takes an image from file to result, so decoding overlaps inference.

    Pillow and ONNX Runtime release the interpreter lock while they work.
    """

    workers: int | None = None
    progress: Progress | None = None
    cache: ResultCache | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_at_least("workers", self.workers, 1)

    def run(
        self,
        job: Job[Result],
        samples: Sequence[Sample],
        details: Callable[[int], tuple[object, ...]] = lambda _: (),
    ) -> Iterator[Result | ImageError]:
        """As `map`, but results for files are kept. `details` is asked by position."""
        return self.map(
            job.step, lambda n: self._kept(job, samples[n].content, details(n)), range(len(samples))
        )

    def _kept(self, job: Job[Result], content: Content, details: tuple[object, ...]) -> Result:
        if self.cache is None or (key := job.key(content, details)) is None:
            return job(content, details)
        if (stored := self.cache.get(key)) is not None:
            return unpack(stored, job.records)
        result = job(content, details)
        if job.key(content, details) != key:
            raise ImageError(CHANGED)
        self.cache.put(key, pack(result))
        return result

    def map(
        self, step: str, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result | ImageError]:
        """Results in the order of `items`, with the error in place of a bad image's result."""

        def attempt(item: Item) -> Result | ImageError:
            try:
                return function(item)
            except ImageError as error:
                return ImageError(str(error))  # The traceback would keep the pixels alive.

        workers = self.workers or available_cores()
        pool = ThreadPoolExecutor(workers, thread_name_prefix="mirrorscope")
        pending: deque[Future[Result | ImageError]] = deque()
        try:
            for done in range(len(items)):
                ahead = items[done + len(pending) : done + 8 * workers]
                pending.extend(pool.submit(attempt, item) for item in ahead)
                result = pending.popleft().result()
                if self.progress:
                    self.progress(step, done + 1, len(items))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)
