"""Other tools read the exports here. `make readers` runs these in an environment of their own."""

import os
import tempfile
from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("ultralytics") and find_spec("datasets") else ["test_*.py"]

os.environ.setdefault("YOLO_OFFLINE", "true")
os.environ.setdefault("YOLO_CONFIG_DIR", tempfile.gettempdir())
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
