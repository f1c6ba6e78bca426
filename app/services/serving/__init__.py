"""Predictions from stored versions."""
