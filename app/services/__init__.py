"""One folder for each part of the API."""
