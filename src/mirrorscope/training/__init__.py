"""Train networks with PyTorch, which only this package and the torch backbone import."""
