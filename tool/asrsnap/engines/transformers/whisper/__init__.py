"""Whisper, through transformers."""
