"""Arrays in, arrays out. Knows no HTTP, SQL, files or column names."""
