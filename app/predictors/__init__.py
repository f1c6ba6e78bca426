"""Column encoding, fitted estimators and calibration; to and from artifact bytes."""
