"""Find text in images, and tell which way it reads."""
