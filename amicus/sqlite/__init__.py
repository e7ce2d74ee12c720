"""Opening a SQLite file that the app owns, without harming the file or the app.

A `Handle` is one open file. `transactions`, `checks`, `migrations` and `checkpoint` are plain
functions on it, and each safety rule stands in one of them. A run calls them directly.
`Connection` adds what the library needs on top: a lock for threads, and transactions that nest.
"""
