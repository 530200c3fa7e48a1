"""Data sets that are already in memory."""
