"""The headline job: a contact sheet for a list of domains, some of them dead."""
