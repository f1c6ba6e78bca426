"""Finding the table among the titles, notes and totals of a grid."""
