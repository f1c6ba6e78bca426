"""What all HTTP routes share: problem documents, paging and request bodies."""
