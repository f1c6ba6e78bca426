"""Scorecast beside MLServer and BentoML, under load from wrk."""
