"""Plants mid-term traps in real and synthetic tables, and counts what is caught and lost."""
