"""Imported by the pool's fork server alone, so that no worker has to load these for itself."""

import gc

from amicus import code_version
from amicus.fleet import files, workers  # noqa: F401
from amicus.profile import tokens
from amicus.sqlite import migrations

code_version.ours()
migrations.load()
tokens.count("Amicus")  # Loads the vocabulary.
gc.freeze()  # Or a collection would copy every page that a worker shares with this process.
