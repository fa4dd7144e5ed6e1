"""The `transformers` engine: Whisper and CTC models."""
