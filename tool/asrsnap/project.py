"""A project: its files, its settings and its clips."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from asrsnap.corpus.manifest import as_on_disk, clips_of, parse_manifest
from asrsnap.errors import AsrsnapError
from asrsnap.files import STATE_FOLDER, find_root, read_text, state_folder
from asrsnap.private import exposure_warning, is_private, require_current
from asrsnap.programs import git_entries
from asrsnap.records.clip import Clip, slices_of
from asrsnap.settings import Settings, parse_settings, parse_yaml
from asrsnap.transactions import recover
from asrsnap.wording import quoted, suggestion

NO_CLIPS = "clips.csv has no clips. Add some with `asrsnap add PATH`."
_OWN_FILES = ("clips.csv", "params.yaml", "dvc.yaml", "dvc.lock", "corpus", "snapshots", f"{STATE_FOLDER}/runs")


@dataclass(frozen=True)
class Project:
    """A folder with a clips.csv. Its settings and clips are read once, when they are first asked for."""

    root: Path

    @property
    def corpus(self) -> Path:
        return self.root / "corpus"

    @property
    def manifest(self) -> Path:
        return self.root / "clips.csv"

    @cached_property
    def snapshots(self) -> Path:
        """The only way to the folder, so that nothing is ever judged against snapshots that were not pulled."""
        require_current(self.root)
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
        def read(name: str) -> str:
            return read_text(self.root / name, name)

        return parse_settings(read("params.yaml"), read=read, for_dvc=(self.root / "dvc.yaml").exists())

    @cached_property
    def clips(self) -> list[Clip]:
        _ = self.snapshots  # which checks a private project's clips.csv too
        clips = clips_of(parse_manifest(read_text(self.manifest, "clips.csv")))
        return [
            clip if clip.audio.isascii() else replace(clip, audio=as_on_disk(self.corpus, clip.audio)) for clip in clips
        ]

    def model_names(self, wanted: Sequence[str] = ()) -> list[str]:
        """These models, each once, or all of them."""
        known = self.settings.models
        unknown = [name for name in wanted if name not in known]
        if unknown:
            raise AsrsnapError(f"params.yaml has no model {quoted(unknown[0])}. {suggestion(unknown[0], known)}")
        return list(dict.fromkeys(wanted or known))

    def exposure_notes(self) -> list[str]:
        """In a private project, a warning of the user's own files of transcripts or names that git would take."""
        if not is_private(self.root):
            return []
        of_fixtures = git_entries(
            self.root, "ls-files", "-z", "-c", "-o", "--exclude-standard", "*__snapshots__/*.transcript"
        )
        return exposure_warning(self.root, [self.root / name for name in (*self._named_texts(), *of_fixtures)])

    def own_files(self) -> list[Path]:
        """The files and folders that make up the project."""
        named = self._named_texts() if (self.root / "params.yaml").exists() else []
        return [*(self.root / name for name in (*_OWN_FILES, *named)), *self.root.glob("*.dvc")]

    def _named_texts(self) -> list[str]:
        """The files of transcripts or keywords that params.yaml names."""
        names = [model.source for model in self.settings.models.values() if model.engine == "file"]
        names.append(parse_yaml(read_text(self.root / "params.yaml"), "params.yaml").get("keyword_file"))
        return [name for name in names if name]

    def require_clips(self) -> None:
        if not self.clips:
            raise AsrsnapError(NO_CLIPS)

    def check_overrides(self) -> None:
        """Refuse tolerances for a slice or a clip that is not in clips.csv, since they could never fail."""
        tolerance = self.settings.tolerance
        levels = {"tolerance": tolerance, **{f"tolerance.models.{name}": own for name, own in tolerance.models.items()}}
        for key, level in levels.items():
            if level.slices:
                _require_known(f"{key}.slices", level.slices, slices_of(self.clips))
            if level.clips:
                _require_known(f"{key}.clips", level.clips, {clip.id for clip in self.clips})


def _require_known(key: str, names: Iterable[str], known: Collection[str]) -> None:
    unknown = [name for name in names if name not in known]
    if unknown:
        raise AsrsnapError(
            f"params.yaml, {key}: clips.csv has no {quoted(unknown[0])}. {suggestion(unknown[0], known)}"
        )


def find_project(start: Path) -> Project:
    """The project that holds this folder. Any write that a kill left half done is undone first."""
    root = find_root(start)
    if not root:
        raise AsrsnapError("There is no clips.csv in this folder or above it. Run `asrsnap init` to start a project.")
    recover(root)
    return Project(root)
