"""Making and revoking keys, and listing the workspaces that they open."""
