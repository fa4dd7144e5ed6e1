"""From a file to its frames, at its own rate and with all its channels."""
