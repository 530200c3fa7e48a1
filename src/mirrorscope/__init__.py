"""Mirror symmetry and chirality in images.

The names below are the public interface. Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mirrorscope._version import __version__
from mirrorscope.errors import MirrorscopeError, UsageError

if TYPE_CHECKING:
    from mirrorscope.api.agree import AgreementResult, agree
    from mirrorscope.api.audit import AuditResult, audit, demo
    from mirrorscope.api.axes import AxesResult, find_axes
    from mirrorscope.api.cache import CacheInfo, cache
    from mirrorscope.api.camera import fit_camera
    from mirrorscope.api.commute import CommuteResult, ConfirmResult, commute, confirm
    from mirrorscope.api.cues import CuesResult, EvaluateResult, cues, evaluate
    from mirrorscope.api.detect import DetectResult, detect
    from mirrorscope.api.export import ExportResult, export
    from mirrorscope.api.study import Study, study
    from mirrorscope.api.symmetry import SymmetryResult, score_symmetry
    from mirrorscope.api.train import TrainResult, train
    from mirrorscope.api.unmirror import UnmirrorResult, unmirror
    from mirrorscope.chirality.model import Model
    from mirrorscope.policy.augment import PolicyFlip
    from mirrorscope.policy.rules import FlipPolicy
    from mirrorscope.processing.camera import CameraProfile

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
    **dict.fromkeys(("AuditResult", "audit", "demo"), "api.audit"),
    **dict.fromkeys(("ExportResult", "export"), "api.export"),
    **dict.fromkeys(("SymmetryResult", "score_symmetry"), "api.symmetry"),
    **dict.fromkeys(("AxesResult", "find_axes"), "api.axes"),
    **dict.fromkeys(("AgreementResult", "agree"), "api.agree"),
    **dict.fromkeys(("Study", "study"), "api.study"),
    **dict.fromkeys(("CommuteResult", "ConfirmResult", "commute", "confirm"), "api.commute"),
    "fit_camera": "api.camera",
    "CameraProfile": "processing.camera",
    **dict.fromkeys(("TrainResult", "train"), "api.train"),
    **dict.fromkeys(("CuesResult", "EvaluateResult", "cues", "evaluate"), "api.cues"),
    "Model": "chirality.model",
    **dict.fromkeys(("DetectResult", "detect"), "api.detect"),
    **dict.fromkeys(("UnmirrorResult", "unmirror"), "api.unmirror"),
    **dict.fromkeys(("CacheInfo", "cache"), "api.cache"),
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
