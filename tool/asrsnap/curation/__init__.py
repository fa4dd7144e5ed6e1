"""Changing the corpus: importing, augmenting, synthesizing, tagging and merging."""
