"""What the pipeline does to one user.db: extract it, and publish to it. No engine is imported."""
