"""What a conversation is made of, and what we accept as one. No SQL here."""
