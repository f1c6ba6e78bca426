"""Each kind of file to a grid of text cells."""
