"""Mirror symmetry and chirality in images.

The names below are the public interface. Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mirrorscope._version import __version__
from mirrorscope.errors import MirrorscopeError, UsageError

if TYPE_CHECKING:
    from mirrorscope.api.auditing import AuditResult, audit, demo
    from mirrorscope.api.scoring import SymmetryResult, score_symmetry

__all__ = [
    "AuditResult",
    "MirrorscopeError",
    "SymmetryResult",
    "UsageError",
    "__version__",
    "audit",
    "demo",
    "score_symmetry",
]

# Imported on first use, so that scoring one image does not wait for SciPy.
_MODULES = {
    "AuditResult": "auditing",
    "audit": "auditing",
    "demo": "auditing",
    "SymmetryResult": "scoring",
    "score_symmetry": "scoring",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'mirrorscope' has no attribute {name!r}")
        return getattr(import_module(f"mirrorscope.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
