"""From a table and a request to a stored model."""
