"""`agree`: how well symmetry scores agree with people's ratings."""
