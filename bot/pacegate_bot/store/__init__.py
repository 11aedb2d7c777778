"""The database adapter: all SQL, for SQLite and PostgreSQL. Start with `store` and `tables`."""
