"""Labels in the formats that people keep them in: read them, and write them reflected."""
