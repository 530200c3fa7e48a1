"""The format number of each kind of stored file.

Raise a kind's number when an older release would misread the new files. Every earlier number must
still be read, and `tests/stored/` keeps a file of each.
"""

FORMATS = {
    "agreement": 1,
    "audit": 1,
    "axes": 1,
    "camera": 1,
    "checkpoint": 1,
    "commute": 1,
    "confirm": 1,
    "correction": 1,
    "cues": 1,
    "detection": 1,
    "evaluation": 1,
    "export": 1,
    "mapping": 1,
    "model": 1,
    "plan": 1,
    "policy": 2,
    "study": 1,
    "symmetry": 1,
    "training": 1,
}
