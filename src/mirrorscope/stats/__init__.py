"""Tests, intervals and ridge regression on plain arrays."""
