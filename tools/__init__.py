"""Scripts that make files which the package ships."""
