"""A profile from 20 photos of each camera, on random crops of the other 20 of both."""

import io
import shutil
import subprocess

import numpy as np
from PIL import Image

import mirrorscope
from benchmarks.common import photos
from mirrorscope.images.decode import decode
from mirrorscope.processing.camera import trace_log_odds
from mirrorscope.processing.steps.compression import jpeg
from mirrorscope.processing.steps.geometry import random_crop

CAMERAS = ("canon-sx260", "canon-xsi")


def versions(path) -> dict[str, tuple[np.ndarray, bool]]:
    """Pixels, and whether they are mirrored."""
    pixels = np.asarray(decode(path).rgb)
    found = {
        "as taken": (pixels, False),
        "pixels flipped": (pixels[:, ::-1], True),
        "flipped and saved again": (jpeg(pixels[:, :2:-1].copy(), quality=90), True),
    }
    if shutil.which("jpegtran"):
        flipped = subprocess.check_output(["jpegtran", "-flip", "horizontal", path])
        found["flipped by jpegtran"] = np.asarray(Image.open(io.BytesIO(flipped))), True
    return found


if __name__ == "__main__":
    random = np.random.default_rng(0)
    tests = {camera: [versions(p) for p in photos(f"cameras/{camera}")[20:]] for camera in CAMERAS}
    for camera in CAMERAS:
        profile = mirrorscope.fit_camera(photos(f"cameras/{camera}")[:20])
        print(camera, profile.reliability)
        for other, images in tests.items():
            for kind in images[0]:
                for side in (256, 512):
                    signs = [
                        np.sign(trace_log_odds(profile, decode(crop)) or 0) * (1 if flip else -1)
                        for pixels, flip in (image[kind] for image in images)
                        for crop in (random_crop(pixels, random, size=side) for _ in range(3))
                    ]
                    right, wrong = (np.mean(np.equal(signs, sign)) for sign in (1, -1))
                    print(f"  {other}, {kind}, {side} px: right {right:.2f}, wrong {wrong:.2f}")
