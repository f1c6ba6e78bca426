"""Missing values: what fills them, and what they cost a prediction."""
