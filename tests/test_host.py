"""The library leaves its host's settings alone, and opens no connection."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mirrorscope
from tests.helpers import offline, save

SCRIPT = """
import csv, logging, os, random, sys, warnings
import cv2, matplotlib, numpy as np, pillow_heif, threadpoolctl
from PIL import Image

def settings():
    return {
        "pixels": Image.MAX_IMAGE_PIXELS,
        "openers": "HEIF" in Image.OPEN,
        "environment": {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"},
        "logging": (logging.root.level, logging.root.handlers[:], logging.root.manager.disable),
        "random": (random.getstate(), np.random.get_state()[1].tobytes()),
        "numpy": (np.geterr(), np.get_printoptions()),
        "threads": threadpoolctl.threadpool_info()[0]["num_threads"],
        "matplotlib": repr(matplotlib.rcParams),
        "python": (sys.path[:], sys.getrecursionlimit(), csv.field_size_limit(), os.getcwd()),
        "warnings": [f for f in warnings.filters if f[1:4] == (None, Warning, None)],
    }

Image.MAX_IMAGE_PIXELS = 5_000_000
before = settings()
import mirrorscope
for name in mirrorscope.__all__:
    getattr(mirrorscope, name)
assert not any(row.error for row in mirrorscope.score_symmetry(["a.heic", "large.tif"]).rows)
mirrorscope.detect("a.heic", review="review.html")
mirrorscope.commute("jpeg", sizes=[32], phases=2, out="commute")
print([name for name, value in settings().items() if value != before[name]])
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the watcher needs os.uname")
def test_a_run_changes_no_global_setting_and_opens_no_connection(photo, tmp_path):
    import pillow_heif

    pillow_heif.from_pillow(photo).save(tmp_path / "a.heic")
    save(photo.convert("L").resize((2400, 2400)), tmp_path / "large.tif", compression="packbits")
    mirrorscope.score_symmetry(photo)  # The weights are cached from here on.
    environment = {**os.environ, **offline(tmp_path / "refused")}
    del environment["ORT_DISABLE_TELEMETRY"]
    command = [sys.executable, "-W", "error", "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (tmp_path / "refused").read_text() == ""
    assert done.stdout == "[]\n", done.stderr


def test_no_query_numbers_its_placeholders_since_python_3_12_1_warns_of_that():
    sources = (path.read_text("utf-8") for path in Path(mirrorscope.__file__).parent.rglob("*.py"))
    queries = [source for source in sources if "import sqlite3" in source]
    assert queries
    assert not [found for source in queries for found in re.findall(r"= \?\d", source)]
