"""Who is calling, what they may reach, and the guard in front of every route."""
