"""What `amicus.open` returns: one open file, with its profile and usage."""
