"""What users can do. The command line, the Python API and the admin page all call these."""
