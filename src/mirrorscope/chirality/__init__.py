"""Whether images differ from their reflections in the same way across a data set."""
