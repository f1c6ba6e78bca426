"""Forecasts of series that are sent with the call, or held in a stored version."""
