"""Dagster assets and checks, their resource and IO manager. The work is in `amicus.fleet`."""
