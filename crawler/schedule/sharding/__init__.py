"""Which scheduler owns a host, and the messages among schedulers."""
