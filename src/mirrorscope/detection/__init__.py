"""Say whether single photos are mirrored, and put them right."""
