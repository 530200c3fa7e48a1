"""Mirror symmetry and chirality in images.

The names below are the public interface. Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mirrorscope._version import __version__
from mirrorscope.errors import MirrorscopeError, UsageError

if TYPE_CHECKING:
    from mirrorscope.api.agreeing import AgreementResult, agree
    from mirrorscope.api.auditing import AuditResult, audit, demo
    from mirrorscope.api.caching import CacheInfo, cache
    from mirrorscope.api.commuting import CommuteResult, ConfirmResult, commute, confirm
    from mirrorscope.api.detecting import DetectResult, detect
    from mirrorscope.api.discovering import CuesResult, EvaluateResult, cues, evaluate
    from mirrorscope.api.exporting import ExportResult, export
    from mirrorscope.api.finding import AxesResult, find_axes
    from mirrorscope.api.profiling import fit_camera
    from mirrorscope.api.scoring import SymmetryResult, score_symmetry
    from mirrorscope.api.studying import Study, study
    from mirrorscope.api.training import TrainResult, train
    from mirrorscope.api.unmirroring import UnmirrorResult, unmirror
    from mirrorscope.detection.camera import CameraProfile
    from mirrorscope.models.model import Model
    from mirrorscope.policy.augment import PolicyFlip
    from mirrorscope.policy.rules import FlipPolicy

__all__ = [
    "AgreementResult",
    "AuditResult",
    "AxesResult",
    "CacheInfo",
    "CameraProfile",
    "CommuteResult",
    "ConfirmResult",
    "CuesResult",
    "DetectResult",
    "EvaluateResult",
    "ExportResult",
    "FlipPolicy",
    "MirrorscopeError",
    "Model",
    "PolicyFlip",
    "Study",
    "SymmetryResult",
    "TrainResult",
    "UnmirrorResult",
    "UsageError",
    "__version__",
    "agree",
    "audit",
    "cache",
    "commute",
    "confirm",
    "cues",
    "demo",
    "detect",
    "evaluate",
    "export",
    "find_axes",
    "fit_camera",
    "score_symmetry",
    "study",
    "train",
    "unmirror",
]

# Imported on first use, so that scoring one image does not wait for SciPy.
_MODULES = {
    **dict.fromkeys(("AuditResult", "audit", "demo"), "api.auditing"),
    **dict.fromkeys(("ExportResult", "export"), "api.exporting"),
    **dict.fromkeys(("SymmetryResult", "score_symmetry"), "api.scoring"),
    **dict.fromkeys(("AxesResult", "find_axes"), "api.finding"),
    **dict.fromkeys(("AgreementResult", "agree"), "api.agreeing"),
    **dict.fromkeys(("Study", "study"), "api.studying"),
    **dict.fromkeys(("CommuteResult", "ConfirmResult", "commute", "confirm"), "api.commuting"),
    "fit_camera": "api.profiling",
    "CameraProfile": "detection.camera",
    **dict.fromkeys(("TrainResult", "train"), "api.training"),
    **dict.fromkeys(("CuesResult", "EvaluateResult", "cues", "evaluate"), "api.discovering"),
    "Model": "models.model",
    **dict.fromkeys(("DetectResult", "detect"), "api.detecting"),
    **dict.fromkeys(("UnmirrorResult", "unmirror"), "api.unmirroring"),
    **dict.fromkeys(("CacheInfo", "cache"), "api.caching"),
    "FlipPolicy": "policy.rules",
    "PolicyFlip": "policy.augment",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'mirrorscope' has no attribute {name!r}")
        return getattr(import_module(f"mirrorscope.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
