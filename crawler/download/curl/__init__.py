"""The HTTP client: libcurl. Every request of the crawler goes out through it."""
