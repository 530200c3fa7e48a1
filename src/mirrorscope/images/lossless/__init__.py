"""Reflect image files without loss."""
