"""Transcribing a corpus: fingerprints, the clip cache, batching, workers and the run record."""
