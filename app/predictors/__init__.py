"""A table and a request to a stored model, and a stored model to answers."""
