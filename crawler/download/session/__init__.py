"""A user's requests Session, for logins and auth plug-ins."""
