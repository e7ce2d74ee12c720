"""Finding text in conversations."""
