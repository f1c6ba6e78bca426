"""Scores versions side by side on new rows whose true values are known."""
