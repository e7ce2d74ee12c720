"""The pipeline, and its computation by DuckDB and Polars. One user is a fleet of one.

`pipeline`, `builtin`, `extensions` and `updates` import neither engine.
"""
