"""The estimator contract, the catalog, each algorithm, and the searches that they share."""
