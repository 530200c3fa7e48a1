"""Where mirrorscope keeps what it can make or fetch again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    moved = os.environ.get("MIRRORSCOPE_CACHE")
    return Path(moved).expanduser() if moved else user_cache_path("mirrorscope")
