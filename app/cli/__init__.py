"""The `scorecast` command."""
