"""Real parts and small sites for the tests."""
