"""What cameras, codecs and preprocessing do to left and right."""
