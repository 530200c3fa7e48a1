"""`audit`: `run` calls each test in turn, and `summary` defines what is stored."""
