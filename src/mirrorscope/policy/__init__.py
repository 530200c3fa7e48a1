"""Which classes may be flipped: deciding it, storing it and applying it."""
