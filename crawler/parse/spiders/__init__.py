"""Spiders: the user's own code, which says what is followed and what is kept."""
