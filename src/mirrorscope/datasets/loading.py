"""Find a source's labels, and read them in their format."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from mirrorscope.datasets import coco, records, voc, yolo
from mirrorscope.datasets.model import Dataset
from mirrorscope.datasets.packed import read_as_folder
from mirrorscope.errors import MirrorscopeError, Problem
from mirrorscope.images.formats import YAML_SUFFIXES
from mirrorscope.images.sources.collection import Collection, Source, collect
from mirrorscope.images.sources.folders import walk
from mirrorscope.images.stored import Stored
from mirrorscope.storage.paths import PathLike, absolute
from mirrorscope.storage.spreadsheets import TABLE_SUFFIXES

_DEEPEST_LABEL_FILE = 3


Labels = PathLike
Groups = PathLike


def load_dataset(
    source: Source,
    labels: Labels | None,
    *,
    groups: Groups | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> Dataset:
    """Labels come from `labels`, else the source's own columns, else label files in its folder,
    else the folders themselves. If `strict`, a damaged label file fails even if only found."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (*YAML_SUFFIXES, ".json"):
        labels, collection = labels or source, _images_described_by(Path(source))
    else:
        collection = collect(source)
    read = partial(_labelled, labels=labels, strict=strict)
    if not any(isinstance(sample.content, Stored) for sample in collection.samples):
        return read(collection)
    # A table beside local archives names their images, and goes before any inside them.
    beside = labels is not None or bool(collection.root and _label_files(collection.root))
    return read_as_folder(collection, read, own_labels=not beside, strict=strict)


def _labelled(collection: Collection, labels: PathLike | None, strict: bool) -> Dataset:
    unlabelled = Dataset(
        collection.samples,
        collection.title,
        collection.common_folder(),
        label_files=collection.tables,
    )
    if labels is not None:
        files = _label_files(Path(labels)) if Path(labels).is_dir() else [Path(labels)]
        if not files:
            raise MirrorscopeError(
                f"No labels found in {labels}. Name a table, a COCO JSON file, a YOLO data.yaml "
                "or a folder of Pascal VOC files."
            )
        dataset = _read(collection, files, required=True) or unlabelled
        return replace(dataset, label_files=(*dataset.label_files, *collection.tables))
    files = list(collection.tables) or (_label_files(collection.root) if collection.root else [])
    try:
        return (files and _read(collection, files, required=False)) or unlabelled
    except MirrorscopeError as error:
        if strict:
            raise
        # Nobody asked for this file, so it must not stop the run.
        problem = Problem(files[0].name, f"not used for labels: {error}")
        return replace(unlabelled, problems=(problem,), label_files=tuple(files))


def _images_described_by(path: Path) -> Collection:
    folder = Path(absolute(path)).parent
    if path.suffix.lower() not in YAML_SUFFIXES:
        return collect(folder.parent if folder.name.casefold() == "annotations" else folder)
    images = list(map(Path, yolo.read_config(path).images()))
    if all(image.is_relative_to(folder) for image in images):
        return collect(folder)
    return replace(collect(images), title=folder.name)


def _label_files(root: Path) -> list[Path]:
    """The files of the first format that is found near the top of a folder."""
    files = [path for path in walk(root, depth=_DEEPEST_LABEL_FILE) if path.is_file()]

    def having(suffixes: Sequence[str], test: Callable[[Path], bool]) -> list[Path]:
        return [path for path in files if path.suffix.lower() in suffixes and test(path)]

    documents = having([".xml"], lambda _: True)
    return (
        having(TABLE_SUFFIXES, lambda p: p.parent == root and p.stem.casefold() == "labels")[:1]
        or having([".csv", ".jsonl"], lambda p: p.stem.casefold() == "metadata")
        or having(YAML_SUFFIXES, lambda p: p.parent == root and yolo.looks_like_yolo(p))[:1]
        or having([".json"], coco.looks_like_coco)
        or (documents if any(map(voc.looks_like_voc, documents[:20])) else [])
    )


def _read(collection: Collection, files: list[Path], *, required: bool) -> Dataset | None:
    suffix = files[0].suffix.lower()
    if suffix in YAML_SUFFIXES:
        return yolo.read(collection, files[0])
    if suffix == ".json":
        return coco.read(collection, files)
    if suffix == ".xml":
        return voc.read(collection, files)
    return records.read(collection, files, required=required)
