"""Records by rules: `--item` and `--field`."""
