"""Forecasts of many series at once, with numpy alone. `methods.forecast` is the way in."""
