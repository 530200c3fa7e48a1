"""Pascal VOC: an XML file per image."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mirrorscope.datasets.matching import Matcher
from mirrorscope.datasets.mirror import Mirror
from mirrorscope.datasets.model import Dataset, FlippedCopy, below
from mirrorscope.datasets.objects import declared_frame, numbers
from mirrorscope.errors import MirrorscopeError, one_line
from mirrorscope.images.picture import Box
from mirrorscope.images.samples import Annotation, label_text
from mirrorscope.images.sources.collection import Collection
from mirrorscope.storage.spreadsheets import read_text

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_MASK_FOLDERS = {"SegmentationClass", "SegmentationObject"}
_UNDERSTOOD = {"name", "bndbox", "pose", "part", "truncated", "difficult", "occluded"}
_OTHER_POSE = {"Left": "Right", "Right": "Left"}


def looks_like_voc(path: Path) -> bool:
    try:
        root = _parse(path)
    except MirrorscopeError:
        return False
    return root.tag == "annotation"


def _parse(path: Path) -> Element:
    text = read_text(path).strip()
    if "<!ENTITY" in text:
        raise MirrorscopeError("declares XML entities, which are not read")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise MirrorscopeError(f"not valid XML: {one_line(error)}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def read(collection: Collection, paths: Sequence[Path]) -> Dataset:
    photos = [s for s in collection.samples if not _MASK_FOLDERS & set(Path(s.name).parts)]
    collection = replace(collection, samples=photos)
    matcher = Matcher(collection, paths)
    split_of = _splits(paths[0].parent.parent / "ImageSets" / "Main")
    zero_based, others = False, set()
    for path in paths:
        try:
            root = _parse(path)
        except MirrorscopeError as error:
            matcher.note(path.name, str(error))
            continue
        position = _image_of(path, root, matcher)
        if position is None:
            continue
        sample, objects = collection.samples[position], []
        for number, element in enumerate(root.findall("object"), 1):
            where = f"{path.name}, object {number}"
            name, box = label_text(element.findtext("name")), _corners(element.find("bndbox"))
            if not name or box is None:
                matcher.note(sample.name, f"{where}: it needs a name and a bndbox of 4 numbers")
            others |= {f"object/{child.tag}" for child in element if child.tag not in _UNDERSTOOD}
            zero_based |= box is not None and 0 in box[:2]
            objects.append(Annotation(name or None, box, where))
        matcher.matched[position] = replace(
            sample,
            label=None,
            split=sample.split or split_of.get(path.stem),
            objects=tuple(objects),
            frame=declared_frame(root.findtext("size/width"), root.findtext("size/height")),
            record=(path, root),
        )
    writer = partial(_write, collection.common_folder(), 0 if zero_based else 1)
    return matcher.dataset(
        "Pascal VOC files", write_labels=writer, unmirrored_columns=tuple(sorted(others))
    )


def _splits(folder: Path) -> dict[str, str]:
    lists = {split: folder / f"{split}.txt" for split in ("test", "val", "train")}
    return {
        stem.strip(): split
        for split, path in lists.items()
        if path.is_file()
        for stem in read_text(path).splitlines()
    }


def _image_of(path: Path, root: Element, matcher: Matcher) -> int | None:
    """By the file's own name first, since <filename> goes stale when people rename."""
    written = root.findtext("filename", "").strip()
    bases = [path.parent, *(path.parent.parent / name for name in ("JPEGImages", "images"))]
    for name in (path.stem + Path(written).suffix, path.stem):
        if len(found := matcher.candidates(name, bases)) == 1:
            return found[0]
    return matcher.find(written or path.stem, bases, path.name)


def _corners(box: Element | None) -> Box | None:
    corners = None if box is None else numbers(map(box.findtext, _CORNERS))
    return (corners[0], corners[1], corners[2], corners[3]) if corners else None


def _write(
    root: Path, origin: int, copies: Sequence[FlippedCopy], mirror: Mirror, out: Path
) -> dict[Path, bytes]:
    """VOC counts pixels from 1; files with a corner at 0 evidently do not."""
    files = {}
    for copy in copies:
        path, tree = copy.sample.record[0], deepcopy(copy.sample.record[1])
        for element in (*tree.findall("filename"), *tree.findall("path")):
            element.text = copy.path.name
        for element in tree.findall("segmented"):
            element.text = "0"
        for element in tree.findall("object/name"):
            element.text = mirror.labels[label_text(element.text)]
        for element in tree.findall("object/pose") if mirror.transform.reverses_x else ():
            element.text = _OTHER_POSE.get(element.text, element.text)
        frame = (copy.frame[0] + origin, copy.frame[1] + origin)
        for box in tree.iter("bndbox"):
            if corners := _corners(box):
                for corner, value in zip(_CORNERS, mirror.corners(corners, frame), strict=True):
                    box.find(corner).text = f"{value:.10g}"
        beside_image = below(root, path).parent == Path()
        folder = copy.path.parent if beside_image else below(root, path).parent
        files[folder / f"{copy.path.stem}.xml"] = ElementTree.tostring(tree, "utf-8")
    return files
