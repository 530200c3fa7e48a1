"""Mirror symmetry and chirality in images.

The names below are the public interface. Everything in the subpackages may change.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mirrorscope._version import __version__
from mirrorscope.errors import MirrorscopeError, UsageError

# ONNX Runtime reads this when it is imported, and worker processes inherit it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from mirrorscope.api.agree import AgreementResult, agree
    from mirrorscope.api.audit import AuditResult, audit
    from mirrorscope.api.axes import AxesResult, find_axes
    from mirrorscope.api.cache import CacheInfo, cache
    from mirrorscope.api.camera import fit_camera
    from mirrorscope.api.commute import CommuteResult, commute
    from mirrorscope.api.confirm import ConfirmResult, confirm
    from mirrorscope.api.cues import CuesResult, cues
    from mirrorscope.api.demo import demo
    from mirrorscope.api.detect import DetectResult, detect
    from mirrorscope.api.evaluate import EvaluateResult, evaluate
    from mirrorscope.api.export import ExportResult, export
    from mirrorscope.api.study import study
    from mirrorscope.api.symmetry import SymmetryResult, score_symmetry
    from mirrorscope.api.train import TrainResult, train
    from mirrorscope.api.unmirror import UnmirrorResult, unmirror
    from mirrorscope.app.serve import serve_app
    from mirrorscope.chirality.model import Model
    from mirrorscope.policy.augment import PolicyDataset, PolicyFlip
    from mirrorscope.policy.rules import FlipPolicy
    from mirrorscope.policy.trainers import ultralytics_trainer
    from mirrorscope.processing.camera import CameraProfile
    from mirrorscope.workflows.study.server import Study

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
    "PolicyDataset",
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
    "serve_app",
    "study",
    "train",
    "ultralytics_trainer",
    "unmirror",
]

# Imported on first use, so that scoring one image does not wait for SciPy.
_EXPORTS = {
    "api.agree": ("AgreementResult", "agree"),
    "api.audit": ("AuditResult", "audit"),
    "api.axes": ("AxesResult", "find_axes"),
    "api.cache": ("CacheInfo", "cache"),
    "api.camera": ("fit_camera",),
    "api.commute": ("CommuteResult", "commute"),
    "api.confirm": ("ConfirmResult", "confirm"),
    "api.cues": ("CuesResult", "cues"),
    "api.demo": ("demo",),
    "api.detect": ("DetectResult", "detect"),
    "api.evaluate": ("EvaluateResult", "evaluate"),
    "api.export": ("ExportResult", "export"),
    "api.study": ("study",),
    "api.symmetry": ("SymmetryResult", "score_symmetry"),
    "api.train": ("TrainResult", "train"),
    "api.unmirror": ("UnmirrorResult", "unmirror"),
    "app.serve": ("serve_app",),
    "chirality.model": ("Model",),
    "policy.augment": ("PolicyDataset", "PolicyFlip"),
    "policy.trainers": ("ultralytics_trainer",),
    "policy.rules": ("FlipPolicy",),
    "processing.camera": ("CameraProfile",),
    "workflows.study.server": ("Study",),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'mirrorscope' has no attribute {name!r}")
        return getattr(import_module(f"mirrorscope.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
