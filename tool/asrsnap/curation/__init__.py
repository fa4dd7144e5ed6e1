"""Changing the corpus: importing, augmenting, synthesizing and merging."""
