"""The computation: DuckDB and Polars over any number of users. One user is a fleet of one."""
