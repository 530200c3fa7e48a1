"""One module per label format. Each loads its files into the annotation model and saves them."""
