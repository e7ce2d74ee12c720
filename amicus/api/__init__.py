"""The HTTP API of `amicus serve`."""
