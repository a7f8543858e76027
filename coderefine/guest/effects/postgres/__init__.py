"""PostgreSQL: the server that `--service postgres` starts, and no other."""
