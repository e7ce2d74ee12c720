"""The SQL that reads and writes the chat tables, in the transaction of its caller."""
