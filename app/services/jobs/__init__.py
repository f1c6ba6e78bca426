"""Background work. Knows no kind of job: the worker wires the kinds in."""
