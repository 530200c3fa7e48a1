"""Gaze and hair part in aligned faces, the two cues of Lin et al. (2020, section 6)."""
