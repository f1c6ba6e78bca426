"""What the service tells its users: messages as data, and the catalogue that words them."""
