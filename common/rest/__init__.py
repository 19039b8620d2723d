"""What every REST route has in common: problem documents, parsing and paging."""
