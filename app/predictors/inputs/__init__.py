"""From a user's headers and cells to the numbers that a model takes."""
