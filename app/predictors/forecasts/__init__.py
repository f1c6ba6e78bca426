"""Forecasts with names on: periods, series from a table, stored versions and answers."""
