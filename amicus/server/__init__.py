"""What an operator does around the runs: the JSON API, export, erasure, and the warehouses."""
