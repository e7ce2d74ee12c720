"""Saving a session: at once, or in the background."""
