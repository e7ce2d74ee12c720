"""The fleet report, and the daily totals behind its trend. Only `charts` loads Altair."""
