"""Seeing and steering the workers of the service, through the broker alone."""
