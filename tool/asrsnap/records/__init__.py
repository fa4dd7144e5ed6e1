"""The nouns that cross packages: clip, transcript, provenance, run, snapshot and tolerances. It reads no file."""
