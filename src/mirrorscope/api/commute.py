"""`commute`, `confirm` and their results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

from mirrorscope._version import __version__
from mirrorscope.api.results import Reported
from mirrorscope.engine.startup import running_engine
from mirrorscope.errors import UsageError, require_extra
from mirrorscope.images.sources.collection import PathLike
from mirrorscope.processing.commutation import (
    CommutationTest,
    CommuteSettings,
    CommuteSummary,
    SizeResidual,
)
from mirrorscope.processing.pipeline import Process, parse_process
from mirrorscope.processing.residuals import Transformation
from mirrorscope.report import commute as commute_page
from mirrorscope.report import confirm as confirm_page
from mirrorscope.storage.tables import encode_csv
from mirrorscope.workflows.confirm import (
    PAPER_PROCESSES,
    Case,
    ConfirmSettings,
    ConfirmSummary,
    Learner,
    LearnerName,
    confirm_cases,
    learn_with_probe,
)


def _versions(*more: str) -> dict[str, str]:
    libraries = ("numpy", "pillow", "scipy", *more)
    return {"mirrorscope": __version__, **{name: version(name) for name in libraries}}


@dataclass(frozen=True)
class CommuteResult(Reported):
    """`print` says at which sizes the process is safe, and a notebook shows the report."""

    _KIND = "commute"
    _TABLES = ("residuals.csv", "heights.csv")

    summary: CommuteSummary

    @classmethod
    def load(cls, folder: PathLike) -> "CommuteResult":
        """Read a folder that `save` or the `commute` command wrote."""
        return cls(*cls._stored(folder, CommuteSummary))

    def _tables(self) -> dict[str, bytes]:
        return {
            "residuals.csv": encode_csv(
                SizeResidual, self.summary.widths, omit=("height", "level")
            ),
            "heights.csv": encode_csv(SizeResidual, self.summary.heights, omit=("width", "level")),
        }

    def __str__(self) -> str:
        return "\n".join(commute_page.verdict_lines(self.summary))


def commute(
    process: Process,
    *,
    out: PathLike | None = None,
    transform: Transformation = CommuteSettings.transform,
    sizes: Iterable[int] | None = None,
    phases: int = CommuteSettings.phases,
    shift: int = CommuteSettings.shift,
    seed: int = CommuteSettings.seed,
) -> CommuteResult:
    """Find out whether a processing pipeline makes achiral images chiral, and at which sizes.

    Args:
        process: Text such as "demosaic+jpeg:quality=90" or "my_module:prepare", or a function
            from an RGB array to an image.
        out: A folder to save the result to.
        transform: "hflip", "vflip", "rot180" or "translate".
        sizes: The widths and heights to try; by default 96 to 128, or more if the process needs it.
        phases: The longest period that the glide test looks for.
        shift: For "translate", the distance in pixels.
        seed: Decides the noise.
    """
    pipeline = parse_process(process)
    asked = () if sizes is None else tuple(map(int, sizes))
    settings = CommuteSettings(pipeline.name, transform, asked, phases, shift, seed)
    settings.check()
    CommuteResult._check_writable(out)
    test = CommutationTest(pipeline, settings)
    widths, heights = test.sweep()
    settings = replace(settings, sizes=test.sizes)
    summary = CommuteSummary(
        settings, _versions(), widths, heights, test.glide(), bool(pipeline.crops)
    )
    result = CommuteResult(summary, commute_page.commute_page(summary, test))
    if out is not None:
        result.save(out)
    return result


@dataclass(frozen=True)
class ConfirmResult(Reported):
    """`summary.cases` has a prediction and a measurement per case, and `print` gives the table."""

    _KIND = "confirm"
    _TABLES = ("cases.csv",)

    summary: ConfirmSummary

    @classmethod
    def load(cls, folder: PathLike) -> "ConfirmResult":
        """Read a folder that `save` or the `confirm` command wrote."""
        return cls(*cls._stored(folder, ConfirmSummary))

    def _tables(self) -> dict[str, bytes]:
        return {"cases.csv": encode_csv(Case, self.summary.cases)}

    def __str__(self) -> str:
        return "\n".join(confirm_page.table_lines(self.summary))


def confirm(
    processes: Process | Sequence[Process] | None = None,
    *,
    out: PathLike | None = None,
    learner: LearnerName = ConfirmSettings.learner,
    widths: Iterable[int] = ConfirmSettings.widths,
    crops: bool = ConfirmSettings.crops,
    images: int = ConfirmSettings.images,
    seed: int = ConfirmSettings.seed,
    workers: int | None = None,
    progress: bool = False,
) -> ConfirmResult:
    """Set what commutativity predicts beside what a learner finds in processed noise.

    Args:
        processes: As for `commute`. By default those of Lin et al. (2020), with exact JPEG and
            with libjpeg.
        out: A folder to save the result to.
        learner: "probe", or "network" for one trained from scratch, which needs the torch extra.
        widths: The sides of the uncropped images.
        crops: Whether to add a case of random crops: 512 pixels from the inner 544 of 576.
        images: The images in a case, half for learning and half for testing.
        seed: Decides the noise, the crops and the network's start.
        workers: The number of threads; by default one per core.
        progress: Whether to draw progress bars on a terminal.
    """
    settings = ConfirmSettings(learner, tuple(map(int, widths)), crops, images, seed)
    settings.check()
    processes = PAPER_PROCESSES if processes is None else processes
    given = [processes] if isinstance(processes, str) or callable(processes) else processes
    if not (pipelines := [parse_process(process) for process in given]):
        raise UsageError("No process was given. Name one, or pass None for the paper's.")
    ConfirmResult._check_writable(out)
    learn: Learner = learn_with_probe
    if learner == "network":
        require_extra("torch", "Learning from scratch", "torch")
        from mirrorscope.chirality.training.scratch import learn_from_scratch

        learn = partial(learn_from_scratch, seed=seed)
    with running_engine(workers, progress) as engine:
        cases = tuple(confirm_cases(pipelines, settings, learn, engine))
    summary = ConfirmSummary(settings, _versions(*["torch"] * (learner == "network")), cases)
    result = ConfirmResult(summary, confirm_page.confirm_page(summary))
    if out is not None:
        result.save(out)
    return result
