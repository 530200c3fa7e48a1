"""Train networks with PyTorch. `settings` and `plan` import without it."""
