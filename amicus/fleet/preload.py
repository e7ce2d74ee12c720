"""Imported by the pool's fork server alone, so that no worker has to load these for itself."""

from amicus.fleet import files, workers  # noqa: F401
from amicus.profile import tokens

tokens.count("Amicus")  # Loads the vocabulary.
