"""The manifest and the audio: reading, importing, augmenting and synthesizing."""
