"""Scorecast: a self-hosted prediction service for tables and short series."""
