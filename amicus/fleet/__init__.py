"""A run over one source: a user.db, or a folder of them. Dagster is not imported here."""
