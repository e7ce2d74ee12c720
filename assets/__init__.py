"""Dagster assets and checks. They are thin: the work is in `amicus.engine` and `amicus.fleet`."""
