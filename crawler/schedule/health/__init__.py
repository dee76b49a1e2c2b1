"""Telling a bad URL from a bad day: of a site, of a proxy, or of our own network."""
