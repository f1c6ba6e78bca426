"""Connections, transactions and the storage that every feature shares."""
