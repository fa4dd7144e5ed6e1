"""`asrsnap init`: make a folder of a git repository a project. It adds to the user's files and never replaces one."""

import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrsnap.commands.init import contents
from asrsnap.commands.init.contents import Workflow, first_model, render_workflow, workflow_name
from asrsnap.corpus.tracking import ignore_corpus
from asrsnap.errors import AsrsnapError
from asrsnap.files import GATE_FILE, JOURNAL_FOLDER, encode_like, read_text, write_text
from asrsnap.programs import dvc, git
from asrsnap.settings import parse_yaml
from asrsnap.transactions import Transaction, recover, transaction

if TYPE_CHECKING:
    pass


_ATTRIBUTES = ["/clips.csv merge=asrsnap-clips", "/snapshots/**/*.snap text eol=lf"]
_DVC_ATTRIBUTES = ["/corpus.dvc merge=dvc"]

_FIRST_STEPS = """
Next:
  asrsnap add PATH            import your audio
  {refresh:28}transcribe it with the model in params.yaml
  pytest --snapshot-update    accept the first snapshots, then commit"""
_AUDIO_IN_DVC = """
Privacy: snapshots and clips.csv put transcripts into git. The audio stays out of git, and on this machine
until you add a remote: dvc remote add --default storage URL && dvc push"""
_AUDIO_IN_GIT = """
Privacy: snapshots and clips.csv put transcripts into git, and corpus/ puts the audio there too.
When it grows, `asrsnap init` without --no-dvc moves it to DVC."""
_AUDIO_MOVED = """
The audio has moved from git to DVC, though git's history still holds it. Before you push this change, give it
a remote, or nobody else will have the audio: dvc remote add --default storage URL && dvc push"""

_MERGE_DRIVERS = {
    "dvc": "-m dvc git-hook merge-driver --ancestor %O --our %A --their %B",
    "asrsnap-clips": "-m asrsnap merge-clips %O %A %B",
}


@dataclass(frozen=True)
class InitOptions:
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


def initialize(root: Path, wishes: InitOptions) -> Started:
    """Everything is checked before anything is written."""
    top = top_of_repository(root)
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
    moves_audio = wishes.dvc and has_untracked_audio and not is_new and not contents.has_stages(before["dvc.yaml"])

    lines = ["created  .dvc/"] if wishes.dvc and start_dvc(root, top) else []
    with transaction(root) as files:
        for name, text in after.items():
            if text != before[name]:
                files.write(root / name, encode_like(root / name, text))
            lines.append(f"{_verb(before[name], text):9}{name}")
        if wishes.dvc and has_untracked_audio and not moves_audio:
            lines.append("kept     corpus/ (it has files already; `dvc add corpus` tracks them)")
        else:
            lines += _make_corpus(root, files, dvc=wishes.dvc)
    configure_merge_drivers(root)
    if workflow:
        lines.append(_write_workflow(top, folder, workflow))
    return Started(lines, uses_dvc=wishes.dvc or (root / "corpus.dvc").exists(), is_new=is_new, moved_audio=moves_audio)


def _editors(root: Path, wishes: InitOptions) -> dict[str, Callable[[str], str]]:
    """By file name, the function from its text to the text that it should have."""
    model = first_model(root, engine=wishes.engine, source=wishes.source, options=wishes.options)
    was_chosen = bool(wishes.engine or wishes.source or wishes.options)
    attributes = [*_DVC_ATTRIBUTES, *_ATTRIBUTES] if wishes.dvc else _ATTRIBUTES
    edits: dict[str, Callable[[str], str]] = {
        "params.yaml": partial(contents.with_model, model=model, was_chosen=was_chosen),
        "clips.csv": contents.with_header,
        GATE_FILE: contents.with_gate,
        ".gitattributes": partial(contents.with_lines, lines=attributes),
        ".gitignore": partial(contents.with_lines, lines=["__pycache__/"]),
    }
    if wishes.dvc:
        edits["dvc.yaml"] = contents.with_stages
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
        track_corpus(root, files)
        lines.append("created  corpus.dvc")
    return lines


def _write_workflow(top: Path, folder: str, text: str) -> str:
    name = f".github/workflows/{workflow_name(folder)}.yml"
    if (top / name).exists():
        return f"kept     {name} (delete it first to get the current one)"
    write_text(top / name, text)
    return f"created  {name}"


def _options(_: click.Context, __: click.Parameter, written: tuple[str, ...]) -> dict[str, Any]:

    options = {}
    for one in written:
        key, equals, value = one.partition("=")
        if not equals:
            raise click.BadParameter("write it as KEY=VALUE.")
        options[key] = parse_yaml(value, f"--option {key}")
    return options


@click.command()
@click.option("--engine", help="qwen (the default), transformers, openai, python, command or file.")
@click.option("--source", help="The model: a hub name, a folder, a URL, module:function, a command line or a file.")
@click.option("--option", "options", multiple=True, callback=_options, metavar="KEY=VALUE", help="An engine's option.")
@click.option("--no-dvc", is_flag=True, help="Keep the audio in git. This suits a handful of clips.")
@click.option("--ci", type=click.Choice(["github"]), help="Also write a workflow.")
@click.option(
    "--ci-install", default="pip install -r requirements.txt", show_default=True, help="How CI installs asrsnap."
)
@click.option("--ci-audio", is_flag=True, help="Put audio into the report that CI uploads.")
def init(*, no_dvc: bool, ci: str | None, ci_install: str, ci_audio: bool, **model: Any) -> None:
    """Set up a git repository for asrsnap.

    It replaces nothing, so it is safe to repeat. Run it in each new clone too, for git's merge drivers, with
    --no-dvc if the project was started so.
    """

    workflow = Workflow(install=ci_install, audio=ci_audio) if ci else None
    started = initialize(Path.cwd().resolve(), InitOptions(**model, dvc=not no_dvc, workflow=workflow))
    click.echo("\n".join([*started.lines, *_advice(started)]))
    if ci:
        click.echo(f"\nCI installs asrsnap with `{ci_install}`. A push runs the clips tagged `smoke`, if any are.")


def _advice(started: "Started") -> list[str]:
    if started.moved_audio:
        return [_AUDIO_MOVED]
    if not started.is_new:
        return []
    if started.uses_dvc:
        return [_FIRST_STEPS.format(refresh="dvc repro"), _AUDIO_IN_DVC]
    return [_FIRST_STEPS.format(refresh="asrsnap run"), _AUDIO_IN_GIT]


def top_of_repository(root: Path) -> Path:
    try:
        return Path(git(root, "rev-parse", "--show-toplevel").decode().strip()).resolve()
    except AsrsnapError:
        raise AsrsnapError("This folder is not in a git repository. Run `git init` first.") from None


def configure_merge_drivers(root: Path) -> None:
    """git never clones its configuration, which is why a colleague runs `init` too."""
    configured = git(root, "config", "--list", "--name-only").decode().split()
    python = shlex.quote(Path(sys.executable).as_posix())
    for name, arguments in _MERGE_DRIVERS.items():
        if f"merge.{name}.driver" not in configured:
            git(root, "config", f"merge.{name}.driver", f"{python} {arguments}")


def start_dvc(root: Path, top: Path) -> bool:
    """Run `dvc init`, unless this folder is in a DVC repository already. Returns whether it ran."""
    folders = [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]
    if any((folder / ".dvc").is_dir() for folder in folders):
        return False
    dvc(root, "init", *([] if root == top else ["--subdir"]))
    return True


def track_corpus(root: Path, files: Transaction) -> None:
    """Put corpus/ under DVC. Audio that git has kept until now leaves git's index, and stays on the disk."""
    ignore_corpus(root, files)
    files.finish_with(lambda: _move_to_dvc(root), writes=root / "corpus.dvc")


def _move_to_dvc(root: Path) -> None:
    in_git = git(root, "ls-files", "-z", "--stage", "--full-name", "--", "corpus")
    if in_git:
        git(root, "rm", "-r", "--cached", "--force", "--quiet", "--", "corpus")
    try:
        dvc(root, "add", "corpus")
    except BaseException:
        git(top_of_repository(root), "update-index", "-z", "--index-info", feed=in_git)
        raise
