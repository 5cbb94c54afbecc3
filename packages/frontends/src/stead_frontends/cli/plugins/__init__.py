"""`plugins`."""
