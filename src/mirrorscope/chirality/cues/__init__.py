"""What a model looks at: clusters of its maps' peaks, and tests of hypotheses."""
