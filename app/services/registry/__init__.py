"""Models, their immutable numbered versions, and aliases."""
