"""Normalize, align and count. Nothing here touches a project.

A text is cut into tokens (`spelling`), the transcript takes the reference's spelling wherever the two mean the same
(`respell`), and what still differs is counted (`align`, `metrics`). `Normalizer` does the first two steps, with what
`lexicon` knows of the language.
"""
