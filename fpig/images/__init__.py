"""Search and clustering of image folders."""
