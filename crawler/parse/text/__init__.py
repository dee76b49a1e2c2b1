"""Rules about text: what a reader sees, and what is a word, a phrase or an address."""
