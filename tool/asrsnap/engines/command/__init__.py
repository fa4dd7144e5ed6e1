"""The `command` engine: any program, started for each clip or once for all of them."""
