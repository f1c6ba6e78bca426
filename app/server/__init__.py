"""The HTTP application and the processes that run it."""
