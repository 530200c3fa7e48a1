"""Hidden folders in which files are written before they are moved into place.

A run holds a lock on its own, so that another can tell what a killed run left behind.
"""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_NAME = re.compile(r"\.[0-9a-f]{16}\.partial")
_LOCK, _NEW, _WHOLE = "lock", "new", "whole"

if sys.platform == "win32":

    def _lock(file: BinaryIO, *, wait: bool) -> None:
        if not wait:  # Windows deletes no file that another process holds open.
            file.close()
            Path(file.name).unlink()
else:
    import fcntl

    def _lock(file: BinaryIO, *, wait: bool) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def is_staging(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """An empty folder on the same disk as `folder`, which is gone afterwards."""
    while True:
        place = folder / f".{secrets.token_hex(8)}.partial"
        place.mkdir()
        try:
            try:
                lock = (place / _LOCK).open("ab")
            except FileNotFoundError:
                continue
            with lock:
                with suppress(OSError):  # Where nothing can be locked, nothing is cleared either.
                    _lock(lock, wait=True)
                if place.exists():  # Until it was locked, another run could clear it.
                    (place / _NEW).mkdir()
                    yield place / _NEW
                    return
        finally:
            shutil.rmtree(place, ignore_errors=True)


def move_up(staged: Path, last: str = "") -> None:
    """Move all that is staged into the folder around it. After a kill, the next run finishes."""
    whole = staged.replace(staged.with_name(_WHOLE))
    for entry in sorted(whole.iterdir(), key=lambda entry: entry.name == last):
        if not os.path.lexists(target := whole.parent.parent / entry.name):
            entry.rename(target)


def clear_leftovers(folder: Path) -> None:
    """Remove what killed runs were writing in this folder."""
    try:
        found = [folder / name for name in os.listdir(folder) if is_staging(name)]  # noqa: PTH208
    except OSError:
        return
    for place in found:
        with suppress(OSError):
            if place.is_symlink() or not place.is_dir():  # Releases staged single files so.
                place.unlink()
                continue
            with (place / _LOCK).open("ab") as lock:
                _lock(lock, wait=False)
                if (place / _WHOLE).is_dir():
                    move_up(place / _WHOLE)
                shutil.rmtree(place, ignore_errors=True)
            shutil.rmtree(place, ignore_errors=True)  # NFS keeps a file for as long as it is open.
