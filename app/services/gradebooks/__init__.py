"""School information systems: OneRoster bundles, pulls over REST, and write-back."""
