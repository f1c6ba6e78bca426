"""The trail of changes and downloads, with the key behind each."""
