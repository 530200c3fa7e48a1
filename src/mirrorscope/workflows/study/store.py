"""A study's images, raters and answers in SQLite, with `ratings.csv` kept beside them."""

import random
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from mirrorscope.errors import MirrorscopeError, one_line
from mirrorscope.storage.atomic import write_file
from mirrorscope.storage.formats import FORMATS
from mirrorscope.storage.tables import encode_csv

DATABASE, TABLE = "study.sqlite", "ratings.csv"
_SCHEMA = f"""
BEGIN;
CREATE TABLE images (id INTEGER PRIMARY KEY, file TEXT NOT NULL UNIQUE);
CREATE TABLE trials (
    rater TEXT NOT NULL,
    position INTEGER NOT NULL,
    image INTEGER NOT NULL REFERENCES images,
    rating REAL,
    response_ms INTEGER,
    answered_at TEXT,
    PRIMARY KEY (rater, position)
);
PRAGMA user_version = {FORMATS["study"]};
COMMIT;
"""


@dataclass(frozen=True)
class Answer:
    file: str
    rater: str
    rating: float


@dataclass(frozen=True)
class Trial:
    """`position` is the number answered so far. `image` is None once all are."""

    position: int
    total: int
    image: int | None


class Store:
    """Images are numbered by their place in `files`, which must be the same after a restart.

    `id` stays the same too, and tells this study from any other that is served at its address.
    """

    def __init__(self, folder: Path, files: Sequence[str], seed: int) -> None:
        self._folder, self._count, self._seed = folder, len(files), seed
        self._exporting = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / TABLE).exists() and not (folder / DATABASE).exists():
            raise MirrorscopeError(
                f"{folder / TABLE} is from elsewhere and would be lost. Choose another --out."
            )
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                database.executescript(_SCHEMA)
            elif version != FORMATS["study"]:
                raise MirrorscopeError(
                    f"{folder / DATABASE} has format {version}. Upgrade mirrorscope."
                )
            if not database.execute("SELECT 1 FROM trials").fetchone():
                database.execute("DELETE FROM images")
                database.executemany("INSERT INTO images VALUES (?, ?)", enumerate(files))
            # Not in the schema, since a study that an earlier release began must get one too.
            database.execute("CREATE TABLE IF NOT EXISTS study (id TEXT NOT NULL)")
            database.execute(
                "INSERT INTO study SELECT ? WHERE NOT EXISTS (SELECT 1 FROM study)",
                (secrets.token_hex(8),),
            )
            self.id: str = database.execute("SELECT id FROM study").fetchone()[0]
            stored = [file for (file,) in database.execute("SELECT file FROM images ORDER BY id")]
        if changed := sorted(set(stored) ^ set(files)):
            raise MirrorscopeError(
                f"The study in {folder} began with other images: {changed[0]} is "
                f"{'new' if changed[0] in files else 'missing'}. "
                "Restore them, or choose another --out."
            )
        self.export()

    def enrol(self, rater: str) -> bool:
        """Gives a new rater an order of their own. A known one keeps theirs, and gives False."""
        order = random.Random(f"{self._seed}/{rater}").sample(range(self._count), self._count)
        with self._transaction() as database:
            added = database.executemany(
                "INSERT OR IGNORE INTO trials (rater, position, image) VALUES (?, ?, ?)",
                [(rater, position, image) for position, image in enumerate(order)],
            )
            return added.rowcount > 0

    def next_trial(self, rater: str) -> Trial:
        with self._transaction() as database:
            found = database.execute(
                "SELECT position, image FROM trials WHERE rater = ? AND rating IS NULL "
                "ORDER BY position LIMIT 1",
                (rater,),
            ).fetchone()
        position, image = found or (self._count, None)
        return Trial(position, self._count, image)

    def record(self, rater: str, position: int, rating: float, response_ms: int) -> bool:
        """Whether this very answer is now stored.

        Only a rater's next trial takes one. So a repeated request changes nothing, and another
        person with the same code overwrites nothing.
        """
        answer = (rating, response_ms, rater, position)
        with self._transaction() as database:
            database.execute(
                "UPDATE trials SET rating = ?, response_ms = ?, answered_at = datetime('now') "
                "WHERE rater = ? AND position = ? AND position = "
                "(SELECT min(position) FROM trials WHERE rater = ? AND rating IS NULL)",
                (*answer, rater),
            )
            stored = database.execute(
                "SELECT 1 FROM trials WHERE (rating, response_ms, rater, position) = (?, ?, ?, ?)",
                answer,
            )
            return stored.fetchone() is not None

    def export(self) -> None:
        with self._exporting:
            with self._transaction() as database:
                rows = database.execute(
                    "SELECT file, rater, rating FROM trials JOIN images ON images.id = image "
                    "WHERE rating IS NOT NULL ORDER BY rater, position"
                ).fetchall()
            write_file(self._folder / TABLE, encode_csv(Answer, [Answer(*row) for row in rows]))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with (
                closing(sqlite3.connect(self._folder / DATABASE, timeout=30)) as database,
                database,
            ):
                yield database
        except sqlite3.Error as error:
            raise MirrorscopeError(
                f"Cannot use {self._folder / DATABASE}: {one_line(error)}. "
                "Check the disk and the file."
            ) from None
