"""Reading and searching what a crawl has stored."""
