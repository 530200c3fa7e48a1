"""`study`: the rating experiment's server, store and page."""
