"""Whether a run still speaks for the checkout. It loads no model and uses no network."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from asrsnap.corpus.tracking import corpus_hash, file_md5
from asrsnap.engines.base import Digest, Engine
from asrsnap.engines.fingerprint import DIGITS, code_changes, relative_name
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.programs import git
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.ids import leaves_its_folder
from asrsnap.records.provenance import LoadedCode, Provenance, differences, is_installed, joined
from asrsnap.records.run import ModelFiles, Run, Sent
from asrsnap.revisions import hash_of_folder
from asrsnap.run.batches import sender
from asrsnap.run.cache import Cache, audio_digest, open_cache
from asrsnap.settings import parse_yaml
from asrsnap.wording import printable, quoted

REFRESH = "Run `dvc repro` (or `asrsnap run`)."

# What asrsnap, DVC and pytest keep or write, and documents. None of it is taken for an input of a model.
_NO_INPUT = re.compile(
    r"(corpus|snapshots|metrics|tests|\.dvc|\.dvc-remote|\.github)/.*|(.*/)?(__snapshots__|__pycache__)/.*"
    r"|clips\.csv|(corpus|clips\.csv|snapshots)\.dvc|params\.yaml|dvc\.yaml|dvc\.lock"
    r"|.*\.(gitignore|gitattributes|md|log|html|xml)"
)


class Problem(NamedTuple):
    """Why a run cannot speak for a clip."""

    cause: str  # with no full stop
    hint: str = REFRESH  # what to do about it on the machine that makes the runs

    def __str__(self) -> str:
        return f"{self.cause}. {self.hint}"


def problems_of(project: Project, run: Run, engine: Engine, clips: Sequence[Clip]) -> dict[str, Problem]:
    """By id, each of these clips that the run cannot speak for."""
    with open_cache(project.cache) as cache:
        changes = model_changes(run, engine, cache)
        if changes:
            stale = Problem(f"the run of {run.model} is stale: {'; '.join(changes)}")
            return {clip.id: stale for clip in clips}
        sent_with, corpus = sender(engine, project.clips), str(project.corpus)
        # With no audio here, corpus.dvc vouches that the other machine was given the same.
        needs_audio = engine.takes_audio and not (run.elsewhere and run.corpus == corpus_hash(project.root))
        problems = {
            clip.id: _problem(run, clip, sent_with(clip), audio_digest(corpus, clip, cache), needs_audio=needs_audio)
            for clip in clips
        }
    return {clip: problem for clip, problem in problems.items() if problem}


def _problem(run: Run, clip: Clip, sent: Sent, audio: str | None, *, needs_audio: bool) -> Problem | None:
    entry = run.entries.get(clip.id)
    if not entry:
        return Problem(_why_left_out(run))
    if entry.error:
        return Problem(f"the run failed on this clip: {entry.error}", "Once that is fixed, run `asrsnap run`.")
    if changes := differences(entry.sent, sent):
        return Problem(f"the run is stale: {'; '.join(changes)}")
    if audio and audio != entry.audio:
        return Problem(f"the run is stale: audio {quoted(clip.audio)} has changed")
    if not audio and needs_audio:
        other_corpus = ", and the run was made with another corpus.dvc" if run.elsewhere else ""
        return Problem(f"audio {quoted(clip.audio)} is not in corpus/{other_corpus}", "Run `dvc pull`.")
    return None


def _why_left_out(run: Run) -> str:
    if run.stopped_early:
        return "the run stopped early, before this clip"
    if run.shard:
        index, count = run.shard
        return f"the run was partial (shard {index}/{count} only)"
    if run.slices:
        return f"the run was partial ({' and '.join(run.slices)} only)"
    return "the run is stale: it does not have this clip"


def with_other_clips(project: Project, run: Run, engine: Engine, earlier: Run) -> Run:
    """The run of a slice, with the other clips of an earlier run if that one is still good.

    It is not if the model has changed, or if a clip of the slice shows that it now writes something else.
    """
    if run.shard or earlier.shard or run.stopped_early or run.provenance != earlier.provenance:
        return run
    with open_cache(project.cache) as cache:
        if model_changes(earlier, engine, cache):
            return run
    for clip in run.entries.keys() & earlier.entries.keys():
        new, old = run.entries[clip], earlier.entries[clip]
        is_same_input = not new.error and not old.error and (new.sent, new.audio) == (old.sent, old.audio)
        if is_same_input and new.recognitions[0].transcript.text != old.recognitions[0].transcript.text:
            return run
    if run.elsewhere != earlier.elsewhere or (run.elsewhere and run.corpus != earlier.corpus):
        return run  # one header cannot vouch for both
    code = joined([earlier.loaded_code, run.loaded_code])
    return replace(run, entries=earlier.entries | run.entries, loaded_code=code)


def model_changes(run: Run, engine: Engine, cache: Cache) -> list[str]:
    """What about the model is no longer as it was in the run, in words."""
    try:
        here, complaint = engine.provenance(cache.digest, online=False), ""
    except AsrsnapError as error:
        here, complaint = None, str(error).splitlines()[0].rstrip(".")
    if run.elsewhere:
        changes = _changes_from_elsewhere(run, here, engine, cache)
    elif here:
        changes = run.provenance.changes_to(here) + code_changes(run.loaded_code, engine.root, cache.digest)
        changes = changes or _nearby_changes(run, engine, cache)
    else:
        changes = [*run.provenance.changes_to(_as_configured(run, engine)), complaint]
    changes += differences({"revision": run.revision}, {"revision": engine.model.revision})
    if engine.source_fingerprint(cache.digest) not in (None, run.source_fingerprint):
        changes.append(f"{engine.model.source}, or a file that it reads, was edited")
    return changes


def _nearby_changes(run: Run, engine: Engine, cache: Cache) -> list[str]:
    """A file counts as new, or as missing from another checkout, only if git tracks it. Others are mostly outputs."""
    if not engine.has_unseen_inputs:
        return []
    files = run.nearby_files
    if run.elsewhere:
        tracked = set(run.tracked_files or ())
        files = {name: digest for name, digest in files.items() if name in tracked or (engine.root / name).exists()}
    changes = code_changes(LoadedCode(files), engine.root, cache.digest)
    if run.tracked_files is not None:
        new = set(tracked_files(engine.root)).difference(run.tracked_files, run.nearby_files)
        changes += [f"{printable(name)} is new" for name in sorted(new)]
    return [f"{change}, and no `files` option says what the model reads" for change in changes]


def _changes_from_elsewhere(run: Run, here: Provenance | None, engine: Engine, cache: Cache) -> list[str]:
    """The other machine's device and libraries are its own, and its weights need not be on this one."""
    now = _as_configured(run, engine)
    loaded = run.loaded_code.files  # its source should be the same here, but not what it installed or built outside
    own = [name for name in loaded if not is_installed(name) and (name.endswith(".py") or not leaves_its_folder(name))]
    sources = LoadedCode({name: loaded[name] for name in own if (engine.root / name).exists()})
    changes = code_changes(sources, engine.root, cache.digest)
    if not here:
        changes += _file_changes(run.files, engine.root, cache.digest)
    elif _has_unfetched(run.files, engine.root):
        changes += _file_changes(run.files, engine.root, cache.digest)
        names = {relative_name(path, engine.root) for path in engine.project_files()}
        changes += [f"{printable(name)} is new" for name in sorted(names - run.files.digests.keys())]
    elif run.files.digests or engine.project_files() or now.options.get("variables"):
        # With none of these, the weights are a hub's, where a branch may have pointed elsewhere for the other machine.
        now = replace(now, weights=here.weights)
    if here and run.received_with is not None:
        built_here = {name: here.libraries[name] for name in engine.own_programs()}
        now = replace(now, libraries=now.libraries | built_here)
    changes = run.provenance.changes_to(now) + changes
    return changes or _nearby_changes(run, engine, cache) or _changes_since_received(run, engine, cache)


def as_received(project: Project, run: Run, engine: Engine) -> Run:
    """Another machine's run, with a note of what this machine has now, so that a later change here makes it stale."""
    with open_cache(project.cache) as cache:
        return replace(run, elsewhere=True, received_with=_parts_here(run, engine, cache))


def _changes_since_received(run: Run, engine: Engine, cache: Cache) -> list[str]:
    """A part that has become what the run itself had, as pulled weights do, is no change."""
    if run.received_with is None:
        return []
    in_run, now = _parts_of(run.provenance), _parts_here(run, engine, cache)
    in_run |= {name: digest[:DIGITS] for name, digest in (run.loaded_code.files | run.nearby_files).items()}
    same_as_run = {name: value for name, value in now.items() if in_run.get(name) == value}
    return differences(run.received_with | same_as_run, now)


def _parts_here(run: Run, engine: Engine, cache: Cache) -> dict[str, str]:
    """The parts of the run's provenance and code that this machine has. Without the model, there may be none."""
    parts: dict[str, str] = {}
    with suppress(AsrsnapError):
        parts |= _parts_of(engine.provenance(cache.digest, online=False))
    for name in [*run.loaded_code.files, *(run.nearby_files if engine.has_unseen_inputs else ())]:
        with suppress(OSError):
            parts[name] = cache.digest(engine.root / name)[:DIGITS]
    return parts


def _parts_of(provenance: Provenance) -> dict[str, str]:
    parts = {provenance.noun: provenance.weights, "device": provenance.device, **provenance.libraries}
    return {name: value for name, value in parts.items() if value}


def _as_configured(run: Run, engine: Engine) -> Provenance:
    """The run's provenance, with what params.yaml says now."""
    model = engine.model
    return replace(run.provenance, engine=model.engine, source=model.source, options=engine.options.recorded())


def model_files(engine: Engine, cache: Cache) -> ModelFiles:
    """The model's files as they are now. DVC's hashes are worked out afresh, since a .dvc file may lag behind."""
    root = engine.root
    digests = {relative_name(path, root): cache.digest(path)[:DIGITS] for path in engine.project_files()}
    outputs = [output for output in _dvc_outputs(root, digests) if (root / output).exists()]
    return ModelFiles(digests, {output: _dvc_hash(root / output, cache) for output in outputs})


def nearby_files(root: Path, cache: Cache, *, run_began: float) -> dict[str, str]:
    """The digests of the project's files that git does not ignore, any of which a function or a program may have read.

    With them the gate sees that a run is out of date even when the model's entry names no files. A file that was
    written during the run is an output, such as a log, and is left out.
    """
    digests = {}
    for name in _possible_inputs(root, "--cached", "--others", "--exclude-standard"):
        with suppress(OSError):
            if (root / name).stat().st_mtime < run_began:
                digests[name] = cache.digest(root / name)[:DIGITS]
    return digests


def tracked_files(root: Path) -> list[str]:
    """Those that git tracks, of the files that a function or a program may have read."""
    return _possible_inputs(root, "--cached")


def _possible_inputs(root: Path, *which: str) -> list[str]:
    try:
        names = map(os.fsdecode, git(root, "ls-files", "-z", *which).split(b"\0"))
    except AsrsnapError:
        return []  # the project is in no repository
    return [name for name in names if not (_NO_INPUT.fullmatch(name) or is_installed(name)) and (root / name).is_file()]


def _has_unfetched(files: ModelFiles, root: Path) -> bool:
    """Whether some of a run's files are not here, and only such as DVC or a script would fetch."""
    absent = _absent(files, root)
    outputs = _dvc_outputs(root, absent)
    in_git = [name for name in absent if not name.startswith("../") and not outputs.keys() & _with_parents(name)]
    if not in_git:
        return bool(absent)
    try:
        ignored = git(root, "check-ignore", "--stdin", "-z", feed=b"\0".join(map(os.fsencode, in_git)))
    except AsrsnapError:
        return False  # git fails when it ignores none
    return ignored.count(b"\0") == len(in_git)


def _file_changes(files: ModelFiles, root: Path, digest: Digest) -> list[str]:
    """How this checkout differs from a run's files: by content where they are here, and else by what DVC says."""
    changes = [
        f"{printable(name)} has changed"
        for name, then in files.digests.items()
        if (root / name).is_file() and not digest(root / name).startswith(then)
    ]
    for output, pointed_to in _dvc_outputs(root, _absent(files, root)).items():
        if files.dvc_hashes.get(output) != pointed_to:
            changes.append(f"{printable(output)} is not pulled, and DVC names another version of it than the run used")
    return changes


def _absent(files: ModelFiles, root: Path) -> list[str]:
    return [name for name in files.digests if not (root / name).is_file()]


def _with_parents(name: str) -> set[str]:
    return {name, *map(str, PurePosixPath(name).parents)}


def _dvc_outputs(root: Path, names: Collection[str]) -> dict[str, str]:
    """The hash of each DVC output that holds one of these files, as a .dvc file or a dvc.lock gives it."""
    places = {place for name in names for place in _with_parents(name)}
    pointers = [root / pointer for place in places for pointer in (f"{place}.dvc", f"{place}/dvc.lock")]
    outputs: dict[str, str] = {}
    for pointer in filter(Path.is_file, pointers):
        name = relative_name(pointer, root)
        # DVC reports one that is conflicted or damaged, and a run does not depend on it.
        with suppress(AsrsnapError, AttributeError, KeyError, TypeError):
            document = parse_yaml(read_text(pointer, name), name)
            stages = document["stages"].values() if "stages" in document else [document]
            listed = [output for stage in stages for output in stage.get("outs", ()) if "md5" in output]
            outputs |= {relative_name(pointer.parent / output["path"], root): output["md5"] for output in listed}
    return {output: md5 for output, md5 in sorted(outputs.items()) if output in places}


def _dvc_hash(path: Path, cache: Cache) -> str:
    """What `dvc add` would write for a file or a folder."""
    if path.is_file():
        return _md5(path, cache)
    files = filter(Path.is_file, path.rglob("*"))
    return hash_of_folder((file.relative_to(path).as_posix(), _md5(file, cache)) for file in files)


def _md5(path: Path, cache: Cache) -> str:
    key = f"md5 of {cache.digest(path)}"
    known = cache.get([key]) or {key: file_md5(path)}  # weights may be gigabytes
    cache.put(known)
    return known[key]
