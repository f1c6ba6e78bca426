"""Calibrated class probabilities and prediction intervals."""
