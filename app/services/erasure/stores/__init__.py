"""The places that hold personal data. Each says how it is searched, exported and erased."""
