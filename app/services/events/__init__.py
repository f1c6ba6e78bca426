"""A record of each change, written in the transaction that makes it."""
