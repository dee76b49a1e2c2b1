"""How crawls and workers stand, and why."""
