"""What is stored under AMICUS_HOME: the tables, the manifest, the lock, totals and erasures."""
