"""The processing steps that a pipeline is made of."""
