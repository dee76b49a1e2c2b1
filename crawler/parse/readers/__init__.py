"""Bytes to a `Document`: one module for each kind of file."""
