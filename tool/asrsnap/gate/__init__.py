"""Loading both sides of a comparison, accepting the new one, and reading the snapshots' history."""
