"""The `file` engine: transcripts that were made elsewhere."""
