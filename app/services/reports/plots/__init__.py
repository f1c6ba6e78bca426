"""SVG plots. Only `catalog` and `subject` may be imported outside a child process."""
