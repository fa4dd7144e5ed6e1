"""`asrsnap init`: make a folder of a git repository a project. It adds to the user's files and never replaces one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from asrsnap.files import GATE_FILE, JOURNAL_FOLDER, encode_like, read_text, write_text
from asrsnap.scaffold import editors, versioning
from asrsnap.scaffold.first_model import first_model
from asrsnap.scaffold.workflow import Workflow, render_workflow, workflow_name
from asrsnap.transactions.changing import Transaction, recover, transaction

_ATTRIBUTES = ["/clips.csv merge=asrsnap-clips", "/snapshots/**/*.snap text eol=lf"]
_DVC_ATTRIBUTES = ["/corpus.dvc merge=dvc"]


@dataclass(frozen=True)
class Wishes:
    """What the user asked of `init`."""

    engine: str | None = None
    source: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    dvc: bool = True  # if not, the audio is kept in git
    workflow: Workflow | None = None


@dataclass(frozen=True)
class Started:
    """What `init` did."""

    lines: list[str]  # one for each file
    uses_dvc: bool
    is_new: bool  # there was no project here before
    moved_audio: bool  # from git to DVC


def initialize(root: Path, wishes: Wishes) -> Started:
    """Everything is checked before anything is written."""
    top = versioning.top_of_repository(root)
    if (root / JOURNAL_FOLDER).exists():
        recover(root)
    edits = _editors(root, wishes)
    before = {name: read_text(root / name, name) if (root / name).exists() else "" for name in edits}
    after = {name: edit(before[name]) for name, edit in edits.items()}
    folder = root.relative_to(top).as_posix()
    workflow = render_workflow(wishes.workflow, folder) if wishes.workflow else None
    is_new = not before["clips.csv"]
    corpus = root / "corpus"
    has_untracked_audio = not (root / "corpus.dvc").exists() and corpus.is_dir() and any(corpus.iterdir())
    moves_audio = wishes.dvc and has_untracked_audio and not is_new and not editors.has_stages(before["dvc.yaml"])

    lines = ["created  .dvc/"] if wishes.dvc and versioning.start_dvc(root, top) else []
    with transaction(root) as files:
        for name, text in after.items():
            if text != before[name]:
                files.write(root / name, encode_like(root / name, text))
            lines.append(f"{_verb(before[name], text):9}{name}")
        if wishes.dvc and has_untracked_audio and not moves_audio:
            lines.append("kept     corpus/ (it has files already; `dvc add corpus` tracks them)")
        else:
            lines += _make_corpus(root, files, dvc=wishes.dvc)
    versioning.configure_merge_drivers(root)
    if workflow:
        lines.append(_write_workflow(top, folder, workflow))
    return Started(lines, uses_dvc=wishes.dvc or (root / "corpus.dvc").exists(), is_new=is_new, moved_audio=moves_audio)


def _editors(root: Path, wishes: Wishes) -> dict[str, Callable[[str], str]]:
    """By file name, the function from its text to the text that it should have."""
    model = first_model(root, engine=wishes.engine, source=wishes.source, options=wishes.options)
    was_chosen = bool(wishes.engine or wishes.source or wishes.options)
    attributes = [*_DVC_ATTRIBUTES, *_ATTRIBUTES] if wishes.dvc else _ATTRIBUTES
    edits: dict[str, Callable[[str], str]] = {
        "params.yaml": partial(editors.with_model, model=model, was_chosen=was_chosen),
        "clips.csv": editors.with_header,
        GATE_FILE: editors.with_gate,
        ".gitattributes": partial(editors.with_lines, lines=attributes),
        ".gitignore": partial(editors.with_lines, lines=["__pycache__/"]),
    }
    if wishes.dvc:
        edits["dvc.yaml"] = editors.with_stages
    return edits


def _verb(old: str, new: str) -> str:
    if new == old:
        return "kept"
    return "extended" if old else "created"


def _make_corpus(root: Path, files: Transaction, *, dvc: bool) -> list[str]:
    if (root / "corpus.dvc").exists():
        return []
    lines = []
    if not (root / "corpus").exists():
        (root / "corpus").mkdir()
        lines.append("created  corpus/")
    if dvc:
        versioning.track_corpus(root, files)
        lines.append("created  corpus.dvc")
    return lines


def _write_workflow(top: Path, folder: str, text: str) -> str:
    name = f".github/workflows/{workflow_name(folder)}.yml"
    if (top / name).exists():
        return f"kept     {name} (delete it first to get the current one)"
    write_text(top / name, text)
    return f"created  {name}"
