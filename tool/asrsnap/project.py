"""A project: its files, its settings and its clips."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from asrsnap.corpus.manifest import clips_of, parse_manifest
from asrsnap.errors import AsrsnapError
from asrsnap.files import JOURNAL_FOLDER, read_text, state_folder
from asrsnap.records.clip import Clip, slices_of
from asrsnap.settings.params import Settings, parse_settings
from asrsnap.wording import quoted, suggestion


@dataclass(frozen=True)
class Project:
    root: Path

    @property
    def corpus(self) -> Path:
        return self.root / "corpus"

    @property
    def manifest(self) -> Path:
        return self.root / "clips.csv"

    @property
    def snapshots(self) -> Path:
        return self.root / "snapshots"

    @cached_property
    def state(self) -> Path:
        """The folder for runs, locks and reports, which git ignores."""
        return state_folder(self.root)

    @property
    def cache(self) -> Path:
        return Path(os.environ.get("ASRSNAP_CACHE") or self.state / "cache")

    @cached_property
    def settings(self) -> Settings:
        return parse_settings(read_text(self.root / "params.yaml", "params.yaml"))

    @cached_property
    def clips(self) -> list[Clip]:
        return clips_of(parse_manifest(read_text(self.manifest, "clips.csv")))

    def model_names(self, wanted: Sequence[str] = ()) -> list[str]:
        """These models, or all of them."""
        for name in wanted:
            if name not in self.settings.models:
                raise AsrsnapError(f"params.yaml has no model {quoted(name)}. {suggestion(name, self.settings.models)}")
        return list(dict.fromkeys(wanted or self.settings.models))

    def require_clips(self) -> None:
        if not self.clips:
            raise AsrsnapError("clips.csv has no clips. Add some with `asrsnap add PATH`.")

    def check_overrides(self) -> None:
        """A limit on a misspelt slice would never fail."""
        tolerance = self.settings.tolerance
        for path, level in [("", tolerance), *((f".models.{name}", rules) for name, rules in tolerance.models.items())]:
            for kind, named in (("slices", level.slices), ("clips", level.clips)):
                known = () if not named else slices_of(self.clips) if kind == "slices" else {c.id for c in self.clips}
                for name in named:
                    if name not in known:
                        hint = suggestion(name, known)
                        raise AsrsnapError(
                            f"params.yaml, tolerance{path}.{kind}: clips.csv has no {quoted(name)}. {hint}"
                        )


def find_project(start: Path) -> Project:
    """The project that holds this folder, with any write that a kill left half done undone."""
    for folder in (start.resolve(), *start.resolve().parents):
        if (folder / "clips.csv").is_file():
            if (folder / JOURNAL_FOLDER).exists():
                from asrsnap.transactions.changing import recover

                recover(folder)
            return Project(folder)
    raise AsrsnapError("There is no clips.csv in this folder or above it. Run `asrsnap init` to start a project.")
