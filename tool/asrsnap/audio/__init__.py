"""Decoding audio, and changing it."""
