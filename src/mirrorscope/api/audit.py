"""`audit`, `demo` and their result."""

import hashlib
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from mirrorscope.api.results import Reported
from mirrorscope.backbones.precision import NetworkPrecision
from mirrorscope.chirality.model import CARD, Model, model_files
from mirrorscope.datasets.loading import load_dataset
from mirrorscope.datasets.model import Dataset
from mirrorscope.engine.runner import Engine
from mirrorscope.engine.startup import EngineName, running_engine
from mirrorscope.errors import MirrorscopeError, UsageError
from mirrorscope.images.drawn import DEMO_CLASSES, draw_classes
from mirrorscope.images.samples import Sample
from mirrorscope.images.sources.collection import PathLike, Source
from mirrorscope.ocr.subsets import Subset
from mirrorscope.policy.rules import FlipPolicy, encode_policy, policy_file
from mirrorscope.report.audit.page import audit_page
from mirrorscope.report.audit.sentences import verdict_lines
from mirrorscope.storage.atomic import write_files
from mirrorscope.storage.documents import (
    check_own_folder,
    encode_document,
    read_document,
    read_stored,
)
from mirrorscope.storage.tables import encode_csv, read_csv
from mirrorscope.transforms import TransformName
from mirrorscope.workflows.audit.run import run_audit
from mirrorscope.workflows.audit.settings import AuditSettings, TextMode
from mirrorscope.workflows.audit.summary import Duplicate, ImageRow, Summary

_KIND = "audit"


@dataclass(frozen=True)
class AuditResult(Reported):
    """An audit's files as objects. `print` gives the verdict, and a notebook shows the report."""

    _KIND, _TABLES = _KIND, ("images.csv", "duplicates.csv", "policy.json")

    summary: Summary
    policy: FlipPolicy | None = field(repr=False)
    images: tuple[ImageRow, ...] = field(repr=False)
    duplicates: tuple[Duplicate, ...] = field(repr=False)
    model: Model | None = field(default=None, repr=False, compare=False)

    def save(self, folder: PathLike) -> None:
        """Write the report, the summary, the tables, and any policy and model into a folder."""
        self._save(Path(folder), with_policy=True)

    def _save(self, folder: Path, *, with_policy: bool) -> None:
        _check_own_folder(folder)
        policy = self.policy if with_policy else None
        checksum = self.policy and hashlib.sha256(encode_policy(self.policy)).hexdigest()
        model = model_files(self.model) if self.model else {}
        summary = {**asdict(self.summary), "policy_sha256": checksum}
        write_files(
            {
                **(_edited_policy(folder) if policy else {}),
                folder / "images.csv": encode_csv(ImageRow, self.images),
                folder / "duplicates.csv": encode_csv(Duplicate, self.duplicates),
                folder / "report.html": self.report_html.encode(),
                **({folder / "policy.json": encode_policy(policy)} if policy else {}),
                **{folder / "model" / name: content for name, content in model.items()},
                folder / "summary.json": encode_document(_KIND, summary),
            }
        )

    @classmethod
    def load(cls, folder: PathLike) -> "AuditResult":
        """Read a folder that `save` or the `audit` command wrote."""
        folder = Path(folder)
        summary = read_document(folder / "summary.json", _KIND)
        return cls(
            *cls._stored(folder, Summary),
            FlipPolicy.load(folder) if summary.get("policy_sha256") else None,
            read_csv(ImageRow, folder / "images.csv"),
            read_csv(Duplicate, folder / "duplicates.csv"),
            Model.load(folder)
            if summary.get("has_model") and (folder / "model").exists()
            else None,
        )

    def __str__(self) -> str:
        return "\n".join(verdict_lines(self.summary, self.policy))


def _check_own_folder(folder: Path) -> None:
    check_own_folder(folder, _KIND)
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
        if read_document(folder / "summary.json", _KIND).get("policy_sha256") == checksum:
            return {}
    return {folder / f"policy.edited-{checksum[:8]}.json": content}


def audit(
    source: Source,
    *,
    out: PathLike | None = None,
    labels: PathLike | None = None,
    transform: TransformName = AuditSettings.transform,
    check: FlipPolicy | PathLike | None = None,
    text: TextMode = AuditSettings.text,
    subset: Subset = AuditSettings.subset,
    sample: int = AuditSettings.sample,
    alpha: float = AuditSettings.alpha,
    seed: int = AuditSettings.seed,
    backbone: str = AuditSettings.backbone,
    size: int = AuditSettings.size,
    weights: PathLike | None = None,
    device: str = AuditSettings.device,
    precision: NetworkPrecision = AuditSettings.precision,
    engine: EngineName = "local",
    address: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> AuditResult:
    """Find out whether mirroring changes a set of images, how surely, and where it shows.

    Args:
        source: A folder, glob or CSV list; or a list of files, PIL images, RGB arrays or tensors.
        out: A folder to save the result to.
        labels: A table of `file,label,group`, a COCO JSON file, a YOLO `data.yaml` or a folder of
            Pascal VOC files. By default labels are looked for in the source, folders last.
        transform: "hflip", "vflip" or "rot180".
        check: A saved policy to compare with the data; see `summary.contradictions`.
        text: Read the lettering in a "sample" of the images, in "all", or leave it "off".
        subset: Audit "all" images, only those with "text", or only those with "no-text".
        sample: The most images that the content probe sees; 0 for all.
        alpha: The false-alarm rate to accept.
        seed: Decides the sample, the crops and the null draws.
        backbone: "resnet18", "resnet50", or with the torch extra any timm model.
        size: The probe sees crops with the area of a square of this side.
        weights: A safetensors or npz file to use in place of the download.
        device: "cpu", or with the torch extra "cuda", "mps" or "auto".
        precision: "auto" runs the probe in 8-bit integers on the CPU. "int8" also does so for the
            symmetry and grouping of every image, and "full" for nothing.
        engine: "local", or with the ray extra "ray".
        address: The Ray cluster to join; by default a local one is started.
        workers: The number of threads; by default one per core.
        progress: Whether to draw progress bars on a terminal.
    """
    settings = AuditSettings(
        transform=transform,
        backbone=backbone,
        size=size,
        sample=sample,
        text=text,
        alpha=alpha,
        seed=seed,
        subset=subset,
        device=device,
        precision=precision,
    )
    settings.check()
    dataset = load_dataset(source, labels, strict=check is not None)
    return _audit(
        dataset, settings, out, weights, running_engine(workers, progress, engine, address), check
    )


def demo(
    *, out: PathLike | None = None, weights: PathLike | None = None, progress: bool = False
) -> AuditResult:
    """Audit a few hundred drawn arrows, letters and digits. The options are those of `audit`."""
    drawn = draw_classes(DEMO_CLASSES, per_class=40)
    samples = [Sample(name, image, label=name.split("/")[0]) for name, image in drawn]
    return _audit(
        Dataset(samples, "drawn signs"),
        AuditSettings(),
        out,
        weights,
        running_engine(None, progress),
    )


def _audit(
    dataset: Dataset,
    settings: AuditSettings,
    out: PathLike | None,
    weights: PathLike | None,
    engine: AbstractContextManager[Engine],
    check: FlipPolicy | PathLike | None = None,
) -> AuditResult:
    saved = None if check is None else _policy_to_check(check, dataset, settings)
    if out is not None:
        _check_own_folder(Path(out))
        AuditResult._check_writable(out, *dataset.label_files)
    with engine as running:
        found = run_audit(dataset, settings, Path(weights) if weights else None, running, saved)
        page = audit_page(found, dataset.samples)
    result = AuditResult(
        found.summary, page, found.labelled.policy, found.images, found.duplicates, found.model
    )
    if out is not None:
        # The policy being checked is never replaced by the one that it is checked against.
        checked = None if check is None or isinstance(check, FlipPolicy) else policy_file(check)
        in_place = checked is not None and checked.resolve() == Path(out, "policy.json").resolve()
        result._save(Path(out), with_policy=not in_place)
    return result


def _policy_to_check(
    check: FlipPolicy | PathLike, dataset: Dataset, settings: AuditSettings
) -> FlipPolicy:
    saved = check if isinstance(check, FlipPolicy) else FlipPolicy.load(check)
    if saved.transform != settings.transform:
        raise UsageError(
            f"That policy is for {saved.transform}. Add --transform {saved.transform}."
        )
    if not any(any(sample.labels()) for sample in dataset.samples):
        raise MirrorscopeError(
            "Checking a policy needs labels. Use class folders, or pass --labels."
        )
    return saved
