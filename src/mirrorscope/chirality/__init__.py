"""Models that tell images from their reflections: fitting, running and explaining them."""
