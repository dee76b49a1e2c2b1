"""The `crawler` command."""
