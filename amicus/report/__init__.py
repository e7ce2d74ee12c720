"""The fleet report, and the daily totals behind its trend.

Only `stored` touches the warehouse, and only the page (`page`, `cards`, `charts`) loads Altair.
"""
