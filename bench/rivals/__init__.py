"""Other crawlers, each given the same job. They run as `python -m bench.rivals.NAME OUT WORDS SEED…`."""
