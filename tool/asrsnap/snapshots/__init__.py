"""The file format, and reading and writing sets of snapshots."""
