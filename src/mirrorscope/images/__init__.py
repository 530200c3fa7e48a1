"""Find images, decode them as they are displayed, and write their reflections."""
