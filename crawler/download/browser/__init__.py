"""Rendering: Chromium runs the scripts of a page, and the crawler makes its requests."""
