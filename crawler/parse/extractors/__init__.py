"""What is found in a `Document`: one module for each finding."""
