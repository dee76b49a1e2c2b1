"""Starting, running and steering a crawl."""
