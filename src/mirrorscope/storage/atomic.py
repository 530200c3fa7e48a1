"""Write files so that a reader sees the old content or the new, never a part."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from mirrorscope.errors import MirrorscopeError, UsageError, one_line


def _unwritable(path: Path, reason: str) -> MirrorscopeError:
    return MirrorscopeError(f"Cannot write to {path}: {reason}. Choose another output path.")


def check_writable(targets: Iterable[Path], *, inputs: Iterable[Path | None] = ()) -> None:
    """Fail before a long run if a target cannot be written, or is one of the run's inputs."""
    existing = []
    for target in targets:
        try:
            if target.is_dir():
                raise _unwritable(target, "it is a folder")
            if target.exists():
                existing.append(target)
            nearest = next(folder for folder in target.absolute().parents if folder.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise _unwritable(target.parent, one_line(error)) from None
    for source in filter(None, inputs):
        for target in existing:
            with suppress(OSError):
                if target.samefile(source):
                    raise UsageError(f"{target} is an input of this run. Choose another output.")


def write_file(path: Path, content: bytes) -> None:
    write_files({path: content})


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace several files, in the order given, once all of them are safely on disk."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{secrets.token_hex(8)}.partial")
            with staged[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise _unwritable(path, one_line(error)) from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def new_folder(folder: Path) -> Iterator[Callable[[Path, bytes], None]]:
    """Gives a function that writes below `folder`, which appears only once all is written."""
    staging = folder.absolute().with_name(f".{secrets.token_hex(8)}.partial")

    def write(relative: Path, content: bytes) -> None:
        (staging / relative).parent.mkdir(parents=True, exist_ok=True)
        (staging / relative).write_bytes(content)

    try:
        if folder.exists() and any(folder.iterdir()):
            raise _unwritable(folder, "it is not empty")
        staging.mkdir(parents=True)
        yield write
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    except OSError as error:
        raise _unwritable(folder, one_line(error)) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
