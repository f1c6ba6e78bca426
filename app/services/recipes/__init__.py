"""Ready-made training requests, read from TOML files."""
