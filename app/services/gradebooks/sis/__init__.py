"""Talking to a school information system (SIS) over the OneRoster REST API."""
