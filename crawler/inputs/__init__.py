"""Files that people hand us: seeds, word lists and the text of settings."""
