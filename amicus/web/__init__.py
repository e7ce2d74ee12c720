"""The local page. The server renders every piece of HTML; the scripts only fetch and place it."""
