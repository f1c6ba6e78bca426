"""How good a model is: on held-out rows, by subgroup, and on a new table."""
