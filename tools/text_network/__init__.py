"""Render text, and train the network that tells it from its reflection."""
