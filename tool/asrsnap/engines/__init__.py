"""Samples in, transcripts out. Only this package imports a model library, and only once a model is loaded."""
