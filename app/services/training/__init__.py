"""Turns a dataset and a request into a new version."""
