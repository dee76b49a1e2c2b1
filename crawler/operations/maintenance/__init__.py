"""Changing or moving what is stored."""
