"""The web's rules, without I/O."""
