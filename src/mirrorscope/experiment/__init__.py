"""The rating experiment: its store, server and page."""
