"""The `python` engine: the user's own function, in a process of its own."""
