"""Calling an operation here, or through an admin's API."""
