"""Cross-validation: splitting rows, choosing and blending members, and scoring them."""
