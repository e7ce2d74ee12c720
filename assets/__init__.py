"""Dagster assets and checks, and their resource. The work is in `amicus.fleet`."""
