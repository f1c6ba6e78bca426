"""Signed calls to other systems when a job ends or an alias moves."""
