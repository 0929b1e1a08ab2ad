"""One reader for each file format. Each gives the cells as the file holds them."""
