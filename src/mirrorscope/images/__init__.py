"""Find images, read their labels, and decode them as they are displayed."""
