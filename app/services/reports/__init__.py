"""What people read about a version: plots, a summary in plain words, and the model card."""
