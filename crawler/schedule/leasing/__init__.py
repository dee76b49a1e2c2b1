"""What is out with the downloaders and parsers, and what came back."""
