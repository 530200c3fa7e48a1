"""Medical volumes: finding them, reading them, and their anatomical axes."""
