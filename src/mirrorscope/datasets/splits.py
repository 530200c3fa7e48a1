"""Find the held-out images that a label format does not mark itself."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from mirrorscope.datasets.annotations import FileName
from mirrorscope.datasets.matching import Candidates, Matcher
from mirrorscope.datasets.model import Dataset, Destination, Entries
from mirrorscope.errors import MirrorscopeError
from mirrorscope.images.samples import Sample
from mirrorscope.images.sources.collection import Collection
from mirrorscope.images.sources.folders import held_out_first, split_in_name, split_named
from mirrorscope.storage.paths import absolute, shared_depth


def is_split_list(path: Path | PurePosixPath) -> bool:
    """As Pascal VOC's ImageSets/Main/val.txt or Darknet's test.txt, but not VOC's cat_val.txt."""
    stem = path.stem.casefold().removesuffix("list").removesuffix("files").removesuffix("ids")
    return path.suffix.lower() == ".txt" and bool(split_named(stem))


def with_splits(dataset: Dataset, collection: Collection, candidates: Candidates) -> Dataset:
    listed: dict[str, str | None] = {}
    trained: dict[Path, dict[str, str]] = defaultdict(dict)
    lists = [f for f in candidates.files if is_split_list(f)]
    if lists := [file for file in lists if file.stem.casefold() not in candidates.image_stems]:
        for path, line, name, split in _listed(Matcher(collection, lists)):
            listed[name] = held_out_first(listed.get(name), split)
            if split == "train":
                trained[path][name] = line
    chains = [PurePosixPath(sample.name).parts[:-1] for sample in dataset.samples]
    # A folder that bears a class's name, such as "train", is no split. Nor is one around them all.
    above, classes = shared_depth(chains), dataset.classes()
    by_folder = {
        chain: held_out_first(*(split_in_name(f) for f in chain[above:] if f not in classes))
        for chain in set(chains)
    }

    def with_split(sample: Sample, chain: tuple[str, ...]) -> Sample:
        split = held_out_first(listed.get(sample.name), sample.split or by_folder[chain])
        lines = {
            path: FileName(own[sample.name], path)
            for path, own in trained.items()
            if sample.name in own
        }
        if lines and sample.record:
            sample = replace(sample, record=sample.record | lines)
        return sample if split == sample.split else replace(sample, split=split)

    return replace(
        dataset,
        samples=list(map(with_split, dataset.samples, chains)),
        save_shared=(*dataset.save_shared, partial(_save, list(trained))),
    )


def _save(lists: list[Path], entries: Entries, _: Destination) -> dict[Path, bytes]:
    """Readers of Pascal VOC and Darknet find their images by these lists."""
    return {
        path: "".join(f"{line}\n" for line in entries[path].values()).encode()
        for path in lists
        if path in entries
    }


def _listed(matcher: Matcher) -> Iterator[tuple[Path, str, str, str | None]]:
    """Each list, a name as it is written there, that image's own name, and the list's split."""
    samples = matcher.collection.samples
    for path in matcher.files:
        # Each year of Pascal VOC has its own lists.
        year = next((p.parent for p in path.parents if p.name == "ImageSets"), None)
        split = split_in_name(path.stem) or split_named(path.stem.casefold().removesuffix("list"))
        bases = [year or path.parent]
        with suppress(MirrorscopeError):
            for line in filter(None, map(str.strip, matcher.text(path).splitlines())):
                written = line if matcher.candidates(line, bases) else line.split()[0]
                found = matcher.candidates(written, bases)
                for sample in (samples[position] for position in found):
                    own = Path(absolute(Path(str(sample.content))))
                    if year is None or own.is_relative_to(absolute(year)):
                        yield path, written, sample.name, split
