"""What an operator does around the runs: export, erasure, listing and removing warehouses."""
