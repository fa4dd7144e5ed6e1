"""Timing a model, its baselines, and the rule that says whether it got slower."""
