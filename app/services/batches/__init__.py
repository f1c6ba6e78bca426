"""Scores a whole dataset in the background, and gives it back as a spreadsheet."""
