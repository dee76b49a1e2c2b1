"""What a page is about without its furniture: the main text, its Markdown, and who wrote it when."""
