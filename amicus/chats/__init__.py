"""The conversation store. `store` is `db.chats` and `sessions` is `db.sessions`."""
