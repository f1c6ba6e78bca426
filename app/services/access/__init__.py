"""Keys, roles and the guard in front of every route."""
