"""Find copies and near-duplicates, and group the images that are not independent."""
