"""The parser: pages in; text, links, addresses, keywords and word counts out."""
