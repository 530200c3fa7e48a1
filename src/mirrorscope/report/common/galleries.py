"""Clusters of cues as rows of pictures."""

from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.chirality.cues.discovery import EXAMPLES, CueFindings
from mirrorscope.errors import ImageError
from mirrorscope.images.decode import decode
from mirrorscope.labels.sample import Sample
from mirrorscope.report.common.pictures import data_uri

_SIDE = 200
_MOST_AVERAGED = 50
_CLOSE_UP_FRACTION = 0.3


class Gallery:
    """All maps share one scale, so that strengths can be compared."""

    def __init__(self, found: CueFindings, colours: str) -> None:
        from matplotlib import colormaps  # Slow to import, and most pages have no maps.

        self._found, self._colours = found, colormaps[colours]
        peaks = [_smooth(cue.contributions).max() for cue in found.cues.values()]
        self._top = max(float(np.quantile(peaks, 0.75)), 1e-9)

    def scale_css(self) -> str:
        stops = self._colours(np.linspace(0, 1, 9), bytes=True)[:, :3]
        return ", ".join(f"#{bytes(stop).hex()}" for stop in stops)

    def rows(self, count: int) -> list[dict[str, Any]]:
        return [
            {
                "cluster": cluster,
                "examples": list(filter(None, map(self._example, members[:EXAMPLES]))),
                "mean": self._mean(members[:_MOST_AVERAGED]) if self._found.aligned else None,
            }
            for cluster, members in zip(
                self._found.clusters[:count], self._found.members, strict=False
            )
        ]

    def _example(self, sample: Sample) -> dict[str, str] | None:
        cue = self._found.cues[sample]
        left, top, right, bottom = cue.box
        try:
            picture = decode(sample.content, least_side=3 * _SIDE)
        except ImageError:
            return None
        scale = _SIDE / max(right - left, bottom - top)
        width, height = (max(1, round(n * scale)) for n in (right - left, bottom - top))
        reach = _CLOSE_UP_FRACTION * min(right - left, bottom - top) / 2
        x, y = np.clip(cue.point, reach, (picture.width - reach, picture.height - reach)).tolist()
        painted = Image.fromarray(
            self._painted(picture.view((width, height), cue.box), cue.contributions)
        )
        corners = np.array([x - left, y - top]) + np.array([[-reach], [reach]])
        ImageDraw.Draw(painted).rectangle((corners * scale).ravel().tolist(), outline="white")
        close_up = picture.view(
            (128, 128), (max(0, x - reach), max(0, y - reach), x + reach, y + reach)
        )
        return {
            "file": sample.name,
            "map": data_uri(np.asarray(painted)),
            "close_up": data_uri(close_up),
        }

    def _mean(self, members: list[Sample]) -> dict[str, str] | None:
        views = []
        for sample in members:
            with suppress(ImageError):
                picture = decode(sample.content, least_side=_SIDE)
                views.append(picture.view((_SIDE, _SIDE), self._found.cues[sample].box))
        if not views:
            return None
        mean = np.rint(np.mean(views, axis=0)).astype(np.uint8)
        contributions = np.mean(
            [self._found.cues[sample].contributions for sample in members], axis=0
        )
        return {"map": data_uri(self._painted(mean, contributions)), "plain": data_uri(mean)}

    def _painted(self, pixels: Pixels, contributions: Floats) -> Pixels:
        coarse = Image.fromarray((_smooth(contributions) / self._top).astype(np.float32))
        fine = coarse.resize((pixels.shape[1], pixels.shape[0]), Image.Resampling.BICUBIC)
        colour = self._colours(np.asarray(fine).clip(0, 1), bytes=True)[..., :3]
        return np.rint(0.45 * pixels + 0.55 * colour).astype(np.uint8)


def _smooth(contributions: Floats) -> Floats:
    return ndimage.gaussian_filter(contributions, 1.0)
