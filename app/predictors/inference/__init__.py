"""A stored model's answers. Needs neither training code nor scipy."""
