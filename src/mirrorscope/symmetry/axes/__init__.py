"""Find mirror axes at any position and angle."""
