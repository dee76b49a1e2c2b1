"""The scheduler: the only owner of the frontier and the only writer of results."""
