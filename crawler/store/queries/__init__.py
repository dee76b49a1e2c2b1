"""What is read from the store and written to it, one module for each subject."""
