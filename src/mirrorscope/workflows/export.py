"""`export`: write the flipped copies that a policy permits."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mirrorscope.datasets.captions import caption_file, names_a_direction
from mirrorscope.datasets.mirror import Mirror
from mirrorscope.datasets.model import Dataset, FlippedCopy, below
from mirrorscope.datasets.objects import fits_frame
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError, MirrorscopeError, Problem, UsageError
from mirrorscope.images.encode import encode_reflection
from mirrorscope.images.samples import Sample
from mirrorscope.policy.rules import FlipPolicy, action_for, require_known
from mirrorscope.storage.atomic import new_folder
from mirrorscope.storage.documents import encode_record, installed_versions
from mirrorscope.storage.paths import absolute
from mirrorscope.transforms import Transform

RECORD = "mirrorscope-export.json"


@dataclass(frozen=True)
class ExportSummary:
    written: int
    left_out: dict[str, int]
    skipped: tuple[Problem, ...]
    unmirrored_columns: tuple[str, ...]
    label_problems: tuple[Problem, ...]


def write_copies(dataset: Dataset, policy: FlipPolicy, out: Path, engine: Engine) -> ExportSummary:
    _check(dataset, policy, out)
    mirror = Mirror(
        Transform(policy.transform),
        {name: to for name in policy.classes if (to := policy.flipped_label(name)) is not None},
        {name: rule.flip_idx for name, rule in policy.classes.items() if rule.flip_idx},
    )
    obstacles = {sample: _obstacle(sample, policy) for sample in dataset.samples}
    permitted = [sample for sample, obstacle in obstacles.items() if obstacle is None]
    stems = _stems(permitted, dataset, mirror)
    with new_folder(out) as write:

        def copy(sample: Sample) -> FlippedCopy:
            content, suffix, size = encode_reflection(Path(str(sample.content)), mirror.transform)
            if not fits_frame(sample, *size):
                raise ImageError("its annotations were made for another size or orientation")
            write(Path(f"{stems[sample]}{suffix}"), content)
            if caption := caption_file(sample):
                write(Path(f"{stems[sample]}{caption.suffix}"), caption.read_bytes())
            return FlippedCopy(sample, Path(f"{stems[sample]}{suffix}"), size)

        outcomes = dict(zip(permitted, engine.map("Writing copies", copy, permitted), strict=True))
        copies = [outcome for outcome in outcomes.values() if isinstance(outcome, FlippedCopy)]
        if dataset.write_labels and copies:
            for path, content in dataset.write_labels(copies, mirror, out).items():
                write(path, content)
        result = ExportSummary(
            written=len(copies),
            left_out=dict(Counter(filter(None, obstacles.values()))),
            skipped=tuple(
                Problem(s.name, str(o)) for s, o in outcomes.items() if isinstance(o, ImageError)
            ),
            unmirrored_columns=dataset.unmirrored_columns,
            label_problems=dataset.problems,
        )
        settings = {"transform": policy.transform}
        write(
            Path(RECORD),
            encode_record("export", result, settings=settings, versions=installed_versions()),
        )
    return result


def _check(dataset: Dataset, policy: FlipPolicy, out: Path) -> None:
    if not all(isinstance(sample.content, Path) for sample in dataset.samples):
        raise UsageError(
            "Only local files can be exported. Unpack archives first, or use PolicyFlip."
        )
    if Path(absolute(out)).is_relative_to(dataset.root):
        raise UsageError(f"{out} lies inside the source. Choose a folder outside {dataset.root}.")
    used = {label for sample in dataset.samples for label in sample.labels() if label is not None}
    if not used:
        raise MirrorscopeError("The images have no labels. Use class folders, or pass --labels.")
    require_known(policy, used)


def _obstacle(sample: Sample, policy: FlipPolicy) -> str | None:
    if sample.split not in (None, "train"):
        return "outside the training split"
    if None in sample.labels() or any(o.box is None for o in sample.objects or ()):
        return "with missing or malformed labels"
    if action_for(policy, sample.labels()) == "never":
        return "with a class that must not be flipped"
    if names_a_direction(sample, Transform(policy.transform)):
        return "with a direction in the caption"
    return None


def _stems(samples: list[Sample], dataset: Dataset, mirror: Mirror) -> dict[Sample, Path]:
    """Each copy's path without its suffix, all different even where letter case is ignored."""
    stems: dict[Sample, Path] = {}
    taken: set[str] = set()
    for sample in samples:
        path = below(dataset.root, Path(str(sample.content)))
        folders = list(path.parent.parts)
        partner = mirror.labels.get(sample.label or "", sample.label)
        if partner != sample.label and sample.label in folders:
            if partner is None or partner != Path(partner).name or partner == "..":
                raise MirrorscopeError(f"The class {partner!r} cannot name a folder. Rename it.")
            # The last match, since a class named train may sit in the split of that name.
            folders[len(folders) - 1 - folders[::-1].index(sample.label)] = partner
        stem = Path(*folders, f"{path.stem}_{mirror.transform}")
        while str(stem).casefold() in taken:
            stem = Path(f"{stem}_")
        taken.add(str(stem).casefold())
        stems[sample] = stem
    return stems
