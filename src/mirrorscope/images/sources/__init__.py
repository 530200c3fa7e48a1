"""List the images of a folder, a table, an archive, a URL or memory."""
