"""A study that is being served."""

from pathlib import Path
from typing import Any

from mirrorscope.engine.server import Server
from mirrorscope.errors import Problem


class Study(Server):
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
        super().__init__(app, host, port, "--port or --host")
