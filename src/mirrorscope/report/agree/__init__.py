"""An agreement study as sentences, plots and a page."""
