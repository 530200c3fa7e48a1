"""Files: atomic writes, versioned documents and tables, and users' spreadsheets."""
