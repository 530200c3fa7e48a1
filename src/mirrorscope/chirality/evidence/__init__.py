"""Evidence on whether a single photo is mirrored."""
