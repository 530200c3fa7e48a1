"""`study`, and the handle on a running one."""

import logging
import threading
from pathlib import Path
from typing import Any, Self

from waitress import wasyncore
from waitress.server import create_server

from mirrorscope.engine.startup import running_engine
from mirrorscope.errors import ImageError, MirrorscopeError, UsageError, one_line
from mirrorscope.images.decode import decode
from mirrorscope.images.samples import Problem
from mirrorscope.images.sources.collection import PathLike, Source, collect
from mirrorscope.storage.atomic import check_writable
from mirrorscope.workflows.study.routes import create_app
from mirrorscope.workflows.study.store import DATABASE, TABLE, Store


class Study:
    """A rating experiment that is being served at `url`. `skipped` lists the files not shown."""

    def __init__(
        self,
        app: Any,
        host: str,
        port: int,
        ratings: Path,
        images: int,
        skipped: tuple[Problem, ...],
    ) -> None:
        self.ratings, self.images, self.skipped = ratings, images, skipped
        self._channels: dict[int, Any] = {}
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A short queue is normal.
        try:
            server: Any = create_server(app, self._channels, host=host, port=port, threads=8)
        except (OSError, ValueError) as error:
            wasyncore.close_all(self._channels)
            raise MirrorscopeError(
                f"Cannot listen on {host}:{port}: {one_line(error)}. "
                "Choose another --port or --host."
            ) from None
        self._server = server
        # A name such as localhost may give several sockets.
        several = getattr(self._server, "effective_listen", None)
        port = several[0][1] if several else self._server.effective_port
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while not self._closing.is_set():
            wasyncore.loop(timeout=0.2, map=self._channels, count=1)
        self._server.task_dispatcher.shutdown()
        wasyncore.close_all(self._channels)

    def wait(self) -> None:
        """Serve until Ctrl-C, or until another thread calls `close`."""
        while not self._closing.wait(0.5):
            pass

    def close(self) -> None:
        """Stop serving. Every answer is stored already."""
        self._closing.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def study(
    source: Source,
    *,
    out: PathLike,
    host: str = "127.0.0.1",
    port: int = 8000,
    seed: int = 0,
    progress: bool = False,
) -> Study:
    """Serve Brachmann and Redies' rating experiment in the background, and return at once.

    Args:
        source: The images, as for `score_symmetry`.
        out: The folder for `study.sqlite` and `ratings.csv`. A study begun there resumes.
        host: The address to listen on. Any but loopback lets all who can reach it take part.
        port: The port; 0 for any free one.
        seed: Decides, with each rater's code, the order of their images.
        progress: Whether to draw a progress bar on a terminal while the images are checked.
    """
    if not 0 <= port <= 65535:
        raise UsageError(f"port must be from 0 to 65535, not {port}.")
    collection = collect(source)
    check_writable([Path(out, DATABASE), Path(out, TABLE)], inputs=collection.tables)
    samples = sorted(collection.samples, key=lambda sample: sample.name)
    with running_engine(None, progress) as engine:
        widths = engine.map(
            "Checking images", lambda s: decode(s.content, least_side=256).width, samples
        )
        faults = {s: w for s, w in zip(samples, widths, strict=True) if isinstance(w, ImageError)}
    skipped = tuple(Problem(sample.name, str(error)) for sample, error in faults.items())
    if not (shown := [sample for sample in samples if sample not in faults]):
        raise MirrorscopeError(f"No image can be shown; {skipped[0].file}: {skipped[0].reason}.")
    store = Store(Path(out), [sample.name for sample in shown], seed)
    hosts = ["127.0.0.1", "localhost"] if host in ("127.0.0.1", "localhost") else None
    return Study(create_app(store, shown, hosts), host, port, Path(out, TABLE), len(shown), skipped)
