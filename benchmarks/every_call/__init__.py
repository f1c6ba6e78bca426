"""Times every operation and every algorithm through HTTP."""
