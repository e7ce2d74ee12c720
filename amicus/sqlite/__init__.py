"""Opening a SQLite file as a guest: locks, transactions, migrations and fingerprints."""
