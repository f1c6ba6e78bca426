"""One module for each algorithm in the catalog."""
