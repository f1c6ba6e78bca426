"""Finds what is held about one person, and exports or erases it."""
