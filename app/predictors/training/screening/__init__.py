"""Columns that give the target away: its copies, what determines it, and totals that include it."""
