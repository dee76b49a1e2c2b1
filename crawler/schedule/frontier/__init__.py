"""What is known, and what is admitted. Nothing outside this folder writes a URL's state."""
