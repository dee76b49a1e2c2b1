"""The store: tables, migrations, the write path and queries."""
