"""`app`: a local page for the commonest jobs, and its server."""
