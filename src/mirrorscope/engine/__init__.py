"""Run a per-image function over a collection."""
