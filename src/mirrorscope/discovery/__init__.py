"""Evaluate a model, and find out what it has learnt."""
