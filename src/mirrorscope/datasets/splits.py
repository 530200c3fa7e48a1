"""Find the held-out images that a label format does not mark itself."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mirrorscope.datasets.matching import Candidates, Matcher
from mirrorscope.datasets.model import Dataset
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
    lists = [f for f in candidates.files if is_split_list(f)]
    if lists := [file for file in lists if file.stem.casefold() not in candidates.image_stems]:
        for name, split in _listed(Matcher(collection, lists)):
            listed[name] = held_out_first(listed.get(name), split)
    chains = [PurePosixPath(sample.name).parts[:-1] for sample in dataset.samples]
    # A folder that bears a class's name, such as "train", is no split. Nor is one around them all.
    above, classes = shared_depth(chains), dataset.classes()
    by_folder = {
        chain: held_out_first(*(split_in_name(f) for f in chain[above:] if f not in classes))
        for chain in set(chains)
    }

    def with_split(sample: Sample, chain: tuple[str, ...]) -> Sample:
        split = held_out_first(listed.get(sample.name), sample.split or by_folder[chain])
        return sample if split == sample.split else replace(sample, split=split)

    return replace(dataset, samples=list(map(with_split, dataset.samples, chains)))


def _listed(matcher: Matcher) -> Iterator[tuple[str, str | None]]:
    samples = matcher.collection.samples
    for path in matcher.files:
        # Each year of Pascal VOC has its own lists.
        year = next((p.parent for p in path.parents if p.name == "ImageSets"), None)
        split = split_in_name(path.stem) or split_named(path.stem.casefold().removesuffix("list"))
        bases = [year or path.parent]
        with suppress(MirrorscopeError):
            for line in filter(None, map(str.strip, matcher.text(path).splitlines())):
                found = matcher.candidates(line, bases) or matcher.candidates(
                    line.split()[0], bases
                )
                for sample in (samples[position] for position in found):
                    own = Path(absolute(Path(str(sample.content))))
                    if year is None or own.is_relative_to(absolute(year)):
                        yield sample.name, split
