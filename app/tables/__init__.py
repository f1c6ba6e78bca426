"""Bytes or JSON rows to a typed table, and a table to a file."""
