"""How much one image differs from its reflection."""
