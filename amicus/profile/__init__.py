"""From signals to prose, and the cached row that holds it. No engine is imported."""
