"""What any service needs: storage, HTTP plumbing, child processes, messages and settings."""
