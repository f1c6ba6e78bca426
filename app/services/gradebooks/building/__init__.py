"""A gradebook, from a bundle or a pull, to one row per student and class."""
