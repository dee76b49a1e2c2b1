"""Processes: the three workers on one machine with no server, or one each as a service."""
