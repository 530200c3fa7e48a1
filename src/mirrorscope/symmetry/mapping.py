"""A fitted curve from symmetry scores to people's ratings, stored as `mapping.json`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mirrorscope.errors import MirrorscopeError
from mirrorscope.storage.documents import load_record
from mirrorscope.symmetry.settings import SymmetrySettings

KIND = "mapping"


@dataclass(frozen=True)
class RatingMapping:
    """A polynomial, lowest power first. It holds for the scores and ratings in the two ranges."""

    settings: SymmetrySettings
    coefficients: tuple[float, ...]
    score_range: tuple[float, float]
    rating_range: tuple[float, float]
    versions: dict[str, str]

    def rating(self, score: float) -> float:
        """Held at the ends of the fitted range, beyond which a polynomial runs wild."""
        value = np.polynomial.polynomial.polyval(
            np.clip(score, *self.score_range), self.coefficients
        )
        return round(float(np.clip(value, *self.rating_range)), 6)


def load_mapping(path: Path) -> RatingMapping:
    file = path / "mapping.json" if path.is_dir() else path
    mapping = load_record(KIND, RatingMapping, file)
    mapping.settings.check()
    if not mapping.coefficients:
        raise MirrorscopeError(f"{file} has no coefficients. Run agree again.")
    return mapping
