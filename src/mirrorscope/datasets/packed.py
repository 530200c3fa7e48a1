"""Let the label readers treat an archive or a bucket as the folder that it would unpack to."""

import os
import posixpath
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mirrorscope.datasets.model import Dataset
from mirrorscope.errors import MirrorscopeError, one_line
from mirrorscope.images.samples import Problem, table_name
from mirrorscope.images.sources import Collection
from mirrorscope.images.stored import Member, Stored

MAX_LABEL_BYTES = 2**31
_DEEPEST_INDEX = 4
_READERS = 8


def read_as_folder(
    collection: Collection, read: Callable[[Collection], Dataset], *, own_labels: bool, strict: bool
) -> Dataset:
    """Only label files are unpacked, and only with `own_labels`. They go when `read` is done."""
    stored = {s.name: s.content for s in collection.samples if isinstance(s.content, Stored)}
    documents = _likely_labels(collection.documents, stored) if own_labels else {}
    if own_labels and not documents:
        return read(collection)
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()

        def as_named_inside(text: str) -> str:
            return text.replace(f"{top}/", "").replace(str(top), collection.title)

        try:
            _unpack(documents, list(stored), top)
        except MirrorscopeError as error:
            if strict:
                raise
            problem = Problem(collection.title, f"not used for labels: {error}")
            return replace(read(collection), problems=(problem,))
        samples = [
            replace(s, content=top / _inner(s.name)) if s.name in stored else s
            for s in collection.samples
        ]
        indexes = [name for name in documents if not name.lower().endswith(".txt")]
        root = top / posixpath.commonpath([_inner(n).parent for n in (*stored, *indexes)])
        try:
            dataset = read(
                replace(
                    collection, samples=samples, root=root if own_labels else collection.root or top
                )
            )
        except MirrorscopeError as error:
            raise MirrorscopeError(as_named_inside(str(error))) from None
    unused = [
        Problem(
            table_name(name), "not used for labels, as it is not at the top; pass it as --labels"
        )
        for name in documents
        if PurePosixPath(name.lower()).stem == "labels" and not dataset.label_files
    ]
    return replace(
        dataset,
        samples=[replace(s, content=stored.get(s.name, s.content)) for s in dataset.samples],
        problems=(
            *(replace(p, reason=as_named_inside(p.reason)) for p in dataset.problems),
            *unused,
        ),
        label_files=tuple(file for file in dataset.label_files if not file.is_relative_to(top)),
    )


def _inner(name: str) -> PurePosixPath:
    """A name may begin with its archive's path or URL, and must not lead out of the folder."""
    name = name.replace(":", "_") if os.name == "nt" else name
    parts = name.replace("\\", "/").split("/")
    return PurePosixPath(*(part for part in parts if part not in ("", ".", "..")))


def _likely_labels(
    documents: Mapping[str, Member], images: Mapping[str, Stored]
) -> dict[str, Member]:
    """Leaves out what would only cost time, such as a JSON file beside each image."""
    stems = {name.rpartition(".")[0] for name in images} if documents else set()
    paths = {name: PurePosixPath(name.lower()) for name in documents}
    yolo = any(path.suffix in (".yaml", ".yml") for path in paths.values())

    def wanted(name: str) -> bool:
        path = paths[name]
        if path.suffix == ".txt":
            return yolo or path.parent.name == "main"
        if path.suffix == ".json":
            return name.rpartition(".")[0] not in stems and len(path.parts) <= _DEEPEST_INDEX
        return path.suffix in (".xml", ".yaml", ".yml") or path.stem in ("labels", "metadata")

    return {name: document for name, document in documents.items() if wanted(name)}


def _unpack(documents: Mapping[str, Member], images: list[str], top: Path) -> None:
    if sum(document.length() for document in documents.values()) > MAX_LABEL_BYTES:
        raise MirrorscopeError(
            "The label files are over the limit of 2 GiB. Unpack the data set first."
        )
    if not documents:
        return

    def write(name: str) -> None:
        (top / _inner(name)).write_bytes(documents[name].read())

    pool = ThreadPoolExecutor(_READERS)
    try:
        for folder in {_inner(name).parent for name in (*documents, *images)}:
            (top / folder).mkdir(parents=True, exist_ok=True)
        list(pool.map(write, documents))
        if any(name.lower().endswith((".yaml", ".yml")) for name in documents):
            for name in images:  # YOLO's splits are whatever images its folders hold.
                (top / _inner(name)).touch()
    except (OSError, ValueError) as error:
        raise MirrorscopeError(
            f"Cannot unpack the label files to {tempfile.gettempdir()}: {one_line(error)}. "
            "Free some space, or unpack the data set first."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
