"""An audit as sentences and as a page."""
