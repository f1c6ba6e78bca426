"""The `scorecast` command."""

import gc

# Imports make little garbage, and searching for it at the default rate takes a sixth of start-up.
gc.set_threshold(50_000)
