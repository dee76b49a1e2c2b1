"""SQLite and PostgreSQL, behind the one interface in `crawler.store.database`."""
