"""Renaming and removing clips, together with everything that is kept under their ids. No model is needed."""

from collections.abc import Mapping

NewIds = Mapping[str, str | None]  # by old id; None for a clip that is removed
