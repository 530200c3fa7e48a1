"""Chirality models, trained or probed, and running them without PyTorch."""
