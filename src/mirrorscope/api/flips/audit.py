"""`audit` and its result."""

import hashlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mirrorscope.api.results import FolderResult
from mirrorscope.backbones.precision import NetworkPrecision
from mirrorscope.checks.common.audit import Audit
from mirrorscope.checks.common.records import ImageRow
from mirrorscope.checks.common.settings import (
    AuditSettings,
    TextMode,
    TransformChoice,
    named_transforms,
)
from mirrorscope.checks.copies import CopiesResult, Duplicate
from mirrorscope.checks.cues import CuesResult
from mirrorscope.chirality.model import CARD, GRAPH, TENSORS, Model, model_files
from mirrorscope.engine.runner import Engine
from mirrorscope.engine.startup import EngineName, running_engine
from mirrorscope.errors import MirrorscopeError, UsageError
from mirrorscope.features.subsets import Subset
from mirrorscope.formats.dataset import Dataset
from mirrorscope.formats.groups import Groups
from mirrorscope.formats.loading import Labels, is_map_kind, load_dataset
from mirrorscope.formats.sources.collection import Source
from mirrorscope.formats.volumes.loading import VolumeSet, load_volumes
from mirrorscope.images.identity import Checksums
from mirrorscope.images.sources.members import TarMember
from mirrorscope.policy.flip_policy import FlipPolicy, encode_policy, policy_file
from mirrorscope.policy.overrides import Overrides
from mirrorscope.policy.rules import OneSided
from mirrorscope.policy.stated import Stated
from mirrorscope.report.audit.page import audit_page
from mirrorscope.report.audit.sentences import advice_lines, verdict_lines
from mirrorscope.report.audit.snippets import Paths
from mirrorscope.report.audit.volumes.sentences import volume_lines
from mirrorscope.storage.atomic import write_files
from mirrorscope.storage.documents import read_document, read_stored
from mirrorscope.storage.paths import PathLike, optional_path
from mirrorscope.transforms import Transform
from mirrorscope.workflows.audit.checklist import Summary
from mirrorscope.workflows.audit.run import Findings, run_audit


@dataclass(frozen=True)
class AuditResult(FolderResult):
    """An audit's files as objects. `print` gives the verdict, and a notebook shows the report."""

    _KIND, _SET_ASIDE = "audit", ("policy.json",)
    _OTHER_FILES = (*_SET_ASIDE, f"model/{GRAPH}", f"model/{TENSORS}")

    summary: Summary
    policy: FlipPolicy | None = field(repr=False)
    images: tuple[ImageRow, ...] = field(repr=False)
    duplicates: tuple[Duplicate, ...] = field(repr=False)
    model: Model | None = field(default=None, repr=False, compare=False)
    _paths: Paths = field(default=Paths(), repr=False, compare=False, kw_only=True)
    _checksums: Checksums = field(
        default_factory=Checksums, repr=False, compare=False, kw_only=True
    )

    def __str__(self) -> str:
        if self.summary.volumes and self.policy:
            return "\n".join(volume_lines(self.summary, self.policy, self._paths.policy))
        return "\n".join(verdict_lines(self.summary, self.policy, self._paths))

    def _files(self, path: Path, *, with_policy: bool = True) -> dict[Path, bytes]:
        self._check_own_folder(path)
        if not (self.policy and with_policy):
            return super()._files(path)
        policy = {path / "policy.json": encode_policy(self.policy)}
        return _edited_policy(path) | policy | super()._files(path)

    def _other_files(self) -> dict[str, bytes]:
        model = model_files(self.model) if self.model else {}
        return {f"model/{name}": content for name, content in model.items()}

    def _summary_extras(self) -> dict[str, Any]:
        checksum = self.policy and hashlib.sha256(encode_policy(self.policy)).hexdigest()
        return {"policy_sha256": checksum, "checksums": self._checksums.as_text()}

    @classmethod
    def _load_others(cls, folder: Path) -> dict[str, Any]:
        summary = read_document(folder / "summary.json", cls._KIND)
        has_model = summary.get("has_model") and (folder / "model").exists()
        return {
            "policy": FlipPolicy.load(folder) if summary.get("policy_sha256") else None,
            "model": Model.load(folder) if has_model else None,
            "_paths": Paths(folder / "policy.json"),
            "_checksums": Checksums.from_text(str(summary.get("checksums") or "")),
        }

    @classmethod
    def _check_own_folder(cls, folder: Path) -> None:
        super()._check_own_folder(folder)
        with suppress(MirrorscopeError):
            if read_document(folder / "model" / CARD, "model").get("type") == "probe":
                return
        if (folder / "model" / CARD).exists():
            raise UsageError(
                f"{folder / 'model'} holds a model that no audit wrote. Choose another --out."
            )


def _edited_policy(folder: Path) -> dict[Path, bytes]:
    """A copy of the folder's policy, unless it is just as an earlier audit left it."""
    if not (folder / "policy.json").is_file():
        return {}
    content = read_stored(folder / "policy.json")
    checksum = hashlib.sha256(content).hexdigest()
    with suppress(MirrorscopeError):
        if read_document(folder / "summary.json", "audit").get("policy_sha256") == checksum:
            return {}
    return {folder / f"policy.edited-{checksum[:8]}.json": content}


def audit(
    source: Source,
    *,
    out: PathLike | None = None,
    force: bool = False,
    labels: Labels | None = None,
    groups: Groups | None = None,
    ignore: Sequence[str] | None = None,
    encoding: str | None = None,
    transform: TransformChoice | Sequence[TransformChoice] = AuditSettings.transform,
    one_sided: OneSided | None = None,
    swap: Sequence[str | tuple[str, str]] | None = None,
    flip: Sequence[str] | None = None,
    never: Sequence[str] | None = None,
    fields: Mapping[str, str] | None = None,
    check: FlipPolicy | PathLike | None = None,
    quick: bool = False,
    text: TextMode = AuditSettings.text,
    subset: Subset = AuditSettings.subset,
    sample: int = AuditSettings.sample,
    alpha: float = AuditSettings.alpha,
    seed: int = AuditSettings.seed,
    backbone: str = AuditSettings.backbone,
    size: int | None = None,
    weights: PathLike | None = None,
    device: str = AuditSettings.device,
    precision: NetworkPrecision = AuditSettings.precision,
    engine: EngineName = "local",
    address: str | None = None,
    workers: int | None = None,
    progress: bool = False,
    on_advice: Callable[[str], None] | None = None,
) -> AuditResult:
    """Find out whether mirroring changes a set of images, how surely, and where it shows.

    Args:
        source: A folder, glob or CSV list; a list of files, PIL images, RGB arrays or tensors; a
            torchvision or Hugging Face data set; or a pandas or Polars frame. Or medical volumes:
            a file, a folder, or an nnU-Net or Decathlon data set.
        out: A folder to save the result to. Rules that you set in its policy.json are kept.
        force: Whether to replace files in the output's place that mirrorscope did not write.
        labels: A label file or a folder of them, a column's name, or one label per image. By
            default labels are looked for in the source, and its folders come last. For volumes,
            their label maps.
        groups: Which images belong together: a table of `file,group`, a column's name, a regular
            expression on the file name, or one group per image.
        ignore: Files and folders to leave out, as names or as patterns such as `"*.mp4"`.
        encoding: That of the label files, if it is not UTF-8.
        transform: "hflip", "vflip", "rot90", "rot180", "rot270", "transpose" or "antitranspose";
            several of them; or "all". Turns are anticlockwise. The first gets the full report.
        one_sided: What to do with classes that keep their label but always face one way: "flip"
            if your model will meet them both ways round, "never", or "auto" to flip them only
            where direction has no part in the labels. By default as for the policy in `out` or
            `check`, or else "auto".
        swap: Pairs of classes or of columns that a flip exchanges, as "left:right" or as tuples.
        flip: Classes that keep their label.
        never: Classes that must not be flipped, or columns that no flip leaves true.
        fields: What a flip does to columns, as for `export`: `{"angle": "mirror:90"}`. These four
            become your own rules for the first transform, and stay in the policy in `out`.
        check: A saved policy to compare with the data; see `summary.contradictions`. The audit is
            then `quick`, unless that would replace a full report in `out`.
        quick: Whether to stop at the advice. With labels, only a sample of each class is then read,
            and chirality, copies and symmetry are left out. The policy is the same.
        text: Read the lettering in a "sample" until the answer is plain, in "all" images, or
            leave it "off".
        subset: Audit "all" images, only those with "text", or only those with "no-text".
        sample: The most images that the content probe sees; 0 for all.
        alpha: The false-alarm rate to accept.
        seed: Decides the sample, the crops and the null draws.
        backbone: "resnet18", "resnet50", "portraits", "siglip", "dinov2", or with the torch extra
            a timm model.
        size: The probe sees crops with the area of a square of this side. By default it is 288,
            or 192 if resnet18 sees over 500 images. Larger crops show smaller cues, more slowly.
        weights: A safetensors or npz file to use in place of the download.
        device: "cpu", "cuda", "mps" or "auto". A GPU needs ONNX Runtime's provider for it, or
            the torch extra.
        precision: "int8" runs the networks in 8-bit integers on the CPU, and "full" in floats.
            "auto" is "int8", except for resnet50.
        engine: "local", or with the ray extra "ray".
        address: The Ray cluster to join; by default a local one is started.
        workers: The number of threads; by default one per core.
        progress: Whether to draw progress bars on a terminal.
        on_advice: Called with the advice on images as soon as it is settled, while the rest of the
            report is still being made. The result's text starts with the same lines. By then `out`
            has the policy and a quick report, unless it holds a full report to be replaced.
    """
    first, *others = named_transforms(transform)
    settings = AuditSettings(
        transform=first,
        others=tuple(others),
        backbone=backbone,
        size=AuditSettings.size if size is None else size,
        sample=sample,
        text=text,
        alpha=alpha,
        seed=seed,
        subset=subset,
        device=device,
        precision=precision,
        one_sided=one_sided or AuditSettings.one_sided,
    )
    settings.check()
    data: Dataset | VolumeSet
    if volumes := load_volumes(source, labels, encoding, ignore or ()):
        _refuse_image_options(settings, groups, engine)
        data = volumes
    else:
        strict = check is not None
        data = load_dataset(
            source,
            labels,
            groups=groups,
            encoding=encoding,
            strict=strict,
            ignore=ignore or (),
            fields=fields,
        )
        about_files = {one.field for own in data.companions.values() for one in own}
        about_files |= {n for n, kind in (fields or {}).items() if is_map_kind(kind)}
        fields = {name: kind for name, kind in (fields or {}).items() if name not in about_files}
        if size is None:
            settings = settings.sized_for(len(data.samples), labelled=data.is_labelled)
    return audit_dataset(
        data,
        settings,
        out,
        weights,
        running_engine(workers, progress, engine, address),
        check,
        stated=Stated(swap or (), flip or (), never or (), fields or {}),
        inherit=one_sided is None,
        force=force,
        quick=quick,
        on_advice=on_advice,
    )


def audit_dataset(
    data: Dataset | VolumeSet,
    settings: AuditSettings,
    out: PathLike | None,
    weights: PathLike | None,
    engine: AbstractContextManager[Engine],
    check: FlipPolicy | PathLike | None = None,
    *,
    stated: Stated = Stated(),  # noqa: B008
    inherit: bool = False,
    force: bool = False,
    quick: bool = False,
    on_advice: Callable[[str], None] | None = None,
) -> AuditResult:
    """With `inherit`, an earlier policy's `one_sided` takes the place of the settings'."""
    saved = None if check is None else _policy_to_check(check, data, settings)
    inputs = data.label_files if isinstance(data, Dataset) else (data.description.file,)
    AuditResult._check_writable(out, *inputs, force=force)
    overrides = _overrides(settings, out, saved)
    first = Transform(settings.transform)
    overrides[first] |= stated.overrides(*_names_in(data), first) if stated else overrides[first]
    inherited = overrides[first].one_sided
    settings = replace(settings, one_sided=inherited) if inherit else settings
    paths = Paths.of(data) if isinstance(data, Dataset) else Paths()
    paths = replace(paths, policy=None if out is None else Path(out, "policy.json"))
    # A full report gives way only to another, or to a quick one that was asked for.
    replaceable = quick or not _holds_full_report(out)
    only_check = saved is not None and replaceable
    with engine as running:
        asked = Audit(settings=settings, engine=running, overrides=overrides, saved=saved)
        weights_file = optional_path(weights)
        for found in run_audit(data, asked, weights_file, quick=quick, only_check=only_check):
            # The policy can be used from the moment that the advice names it.
            if found.complete or (found.policy and out is not None and replaceable):
                result = _result(found, data, paths)
                _write(result, out, check)
            if on_advice and found.advises:
                on_advice("\n".join(advice_lines(found.summary, found.policy, paths)))
    return result


def _result(found: Findings, data: Dataset | VolumeSet, paths: Paths) -> AuditResult:
    copies, cues = found.audit.result(CopiesResult), found.audit.result(CuesResult)
    return AuditResult(
        found.summary,
        audit_page(found, paths),
        found.policy,
        found.rows,
        copies.rows() if copies else (),
        cues.model if cues else None,
        _paths=paths,
        _checksums=_checksums(data, found.rows),
    )


def _write(result: AuditResult, out: PathLike | None, check: FlipPolicy | PathLike | None) -> None:
    if out is not None:
        # The policy being checked is never replaced by the one that it is checked against.
        checked = None if check is None or isinstance(check, FlipPolicy) else policy_file(check)
        in_place = checked is not None and checked.resolve() == Path(out, "policy.json").resolve()
        write_files(result._files(Path(out), with_policy=not in_place))


def _checksums(data: Dataset | VolumeSet, rows: Sequence[ImageRow]) -> Checksums:
    """Of the files that are flip_safe, so that `export` can tell whether they still are."""
    safe = {row.file for row in rows if row.flip_safe}
    samples = data.samples if isinstance(data, Dataset) else []
    files = (s for s in samples if s.name in safe and isinstance(s.content, Path | TarMember))
    return Checksums.of((sample.name, sample.content) for sample in files)


def _holds_full_report(out: PathLike | None) -> bool:
    with suppress(MirrorscopeError):
        if out is not None:
            summary = read_document(Path(out, "summary.json"), "audit")
            return not (summary.get("only_checked") or summary.get("quick"))
    return False


def _refuse_image_options(settings: AuditSettings, groups: object, engine: str) -> None:
    """Those that would change the answer if they were ignored. The network's options do not."""
    given = {
        "--transform": settings.all_transforms() != ["hflip"],
        "--subset": settings.subset != "all",
        "--groups": groups is not None,
        f"--engine {engine}": engine != "local",
    }
    if option := next((option for option, is_given in given.items() if is_given), None):
        raise UsageError(
            f"{option} does not apply to volumes, whose audit covers all three mirrors of every "
            "case on this machine. Leave it out."
        )


def _overrides(
    settings: AuditSettings, out: PathLike | None, saved: FlipPolicy | None
) -> dict[Transform, Overrides]:
    """What the user set in the policy in `out` and in the one being checked."""
    overrides = {one: Overrides(transform=one) for one in settings.all_transforms()}
    for policy in filter(None, (_policy_in(out), saved)):
        for transform, part in policy.by_transform.items():
            if transform in overrides:
                overrides[transform] |= Overrides.of(part)
    return overrides


def _names_in(data: Dataset | VolumeSet) -> tuple[list[str] | None, list[str]]:
    """The classes and the fields. Label maps without names tell their classes only when read."""
    if isinstance(data, VolumeSet):
        return list(data.description.names.values()) or None, []
    columns = (name for sample in data.samples for name in sample.targets or ())
    return sorted(data.classes()), list(dict.fromkeys([*columns, *data.field_names()]))


def _policy_in(out: PathLike | None) -> FlipPolicy | None:
    """The one that this audit will replace, which may hold rules of the user's."""
    if out is None or not Path(out, "policy.json").is_file():
        return None
    try:
        return FlipPolicy.load(out)
    except MirrorscopeError as error:
        warnings.warn(
            f"The earlier policy is set aside, with any rules of yours. {error}", stacklevel=1
        )
        return None


def _policy_to_check(
    check: FlipPolicy | PathLike, data: Dataset | VolumeSet, settings: AuditSettings
) -> FlipPolicy:
    saved = check if isinstance(check, FlipPolicy) else FlipPolicy.load(check)
    own = list(saved.by_transform)
    if not set(own) <= set(settings.all_transforms()):
        flags = " ".join(f"--transform {name}" for name in (["all"] if len(own) == 7 else own))
        raise UsageError(f"That policy is for {', '.join(own)}. Add {flags}.")
    if isinstance(data, Dataset) and not any(any(s.labels()) or s.targets for s in data.samples):
        raise MirrorscopeError(
            "Checking a policy needs labels. Use class folders, or pass --labels."
        )
    return saved
