"""`asrsnap init`: make a folder of a git repository a project. It adds to the user's files and never replaces one."""

import re
import shlex
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click

from asrsnap.commands.init import contents
from asrsnap.corpus.manifest import parse_manifest
from asrsnap.corpus.tracking import ignore_corpus
from asrsnap.errors import AsrsnapError
from asrsnap.files import GATE_FILE, encode_like, read_text, write_text
from asrsnap.private import SPOKEN, is_private, require_current, require_storage_outside_git
from asrsnap.programs import dvc, git
from asrsnap.project import Project
from asrsnap.settings import parse_yaml
from asrsnap.transactions import recover, transaction

_ATTRIBUTES = ["/clips.csv merge=asrsnap-clips", "/snapshots/**/*.snap text eol=lf"]
_MERGE_DRIVERS = {
    "asrsnap-corpus": "-m asrsnap merge-corpus %O %A %B %P",
    "asrsnap-clips": "-m asrsnap merge-clips %O %A %B",
}

_FIRST_STEPS = """
Next:
  asrsnap add PATH            import your audio
  {refresh:28}transcribe it with the model in params.yaml
  pytest --snapshot-update    accept the first snapshots, then commit"""
_AUDIO_IN_DVC = """
Privacy: snapshots and clips.csv put transcripts into git, unless you run `asrsnap init --private`.
The audio stays out of git, and on this machine until you add a remote:
  dvc remote add --default storage URL && dvc push corpus.dvc"""
_AUDIO_IN_GIT = """
Privacy: snapshots and clips.csv put transcripts into git, and corpus/ puts the audio there too.
When it grows, `asrsnap init` without --no-dvc moves it to DVC."""
_AUDIO_MOVED = """
The audio has moved from git to DVC, though git's history still holds it. Before you push this change, give it
a remote, or nobody else will have the audio: dvc remote add --default storage URL && dvc push corpus.dvc"""
_SPEECH_IN_DVC = """
Privacy: DVC holds the audio, clips.csv and the snapshots, and git holds their hashes. params.yaml is in git, so keep
names out of it. Whoever can read DVC's default remote can read all that was said: `dvc remote list` shows it, and
`dvc remote add --default storage URL` sets one. Run `dvc pull` after each `git pull` or `git switch`.
Before each `git push`, run: dvc push corpus.dvc clips.csv.dvc snapshots.dvc"""
_SPEECH_MOVED = """
clips.csv and the snapshots have moved from git to DVC, but git's history still holds the old text, and any audio that
was in git. So do CI's old logs, comments, artifacts and caches. To be rid of it, delete those, and start a new
repository or rewrite the history.
Next: run `dvc repro asrsnap-report`, which takes the labels out of metrics/, and then commit."""


def _parse_options(_: click.Context, __: click.Parameter, written: tuple[str, ...]) -> dict[str, Any]:
    pairs = [one.partition("=") for one in written]
    if not all(equals for _, equals, _ in pairs):
        raise click.BadParameter("write it as KEY=VALUE.")
    return {key: parse_yaml(value, f"--option {key}") for key, _, value in pairs}


@click.command()
@click.option("--engine", help="qwen (the default), transformers, openai, python, command or file.")
@click.option("--source", help="The model: a hub name, a folder, a URL, module:function, a command line or a file.")
@click.option(
    "--option", "options", multiple=True, callback=_parse_options, metavar="KEY=VALUE", help="An engine's option."
)
@click.option("--no-dvc", is_flag=True, help="Keep the audio in git. This suits a handful of clips.")
@click.option("--private", is_flag=True, help="Keep what was said out of git and CI: DVC holds it, like the audio.")
@click.option("--ci", type=click.Choice(["github"]), help="Also write a workflow.")
@click.option(
    "--ci-install", default="pip install -r requirements.txt", show_default=True, help="How CI installs asrsnap."
)
@click.option("--ci-audio", is_flag=True, help="Put audio into the report that CI uploads.")
def init(*, no_dvc: bool, private: bool, ci: str | None, ci_install: str, ci_audio: bool, **model: Any) -> None:
    """Set up a git repository for asrsnap.

    It replaces nothing, so it is safe to repeat. Run it in each new clone too, for git's merge drivers, with
    --no-dvc if the project was started so.
    """
    root = Path.cwd().resolve()
    top = _top_of_repository(root)
    recover(root)
    private = private or is_private(root)
    if private and (no_dvc or ci_audio):
        raise click.UsageError("a private project keeps its audio in DVC alone, so leave out --no-dvc and --ci-audio.")
    folder = root.relative_to(top).as_posix()
    workflow = contents.render_workflow(ci_install, folder, audio=ci_audio, private=private) if ci else None
    workflow_name = f".github/workflows/{contents.workflow_name(folder)}.yml"
    if private:
        _require_private_jobs(top / workflow_name, root / ".gitlab-ci.yml", root / "Jenkinsfile")
        require_storage_outside_git(root)
    lines, advice = _write_project(root, top, model, with_dvc=not no_dvc, private=private)
    _configure_merge_drivers(root)
    if workflow and (top / workflow_name).exists():
        lines.append(f"kept     {workflow_name} (delete it first to get the current one)")
    elif workflow:
        write_text(top / workflow_name, workflow)
        lines.append(f"created  {workflow_name}")
    click.echo("\n".join([*lines, *advice, *Project(root).exposure_notes()]))
    if ci:
        click.echo(f"\nCI installs asrsnap with `{ci_install}`. A push runs the clips tagged `smoke`, if any are.")


def _top_of_repository(root: Path) -> Path:
    try:
        return Path(git(root, "rev-parse", "--show-toplevel").decode().strip()).resolve()
    except AsrsnapError:
        raise AsrsnapError("This folder is not in a git repository. Run `git init` first.") from None


def _require_private_jobs(*paths: Path) -> None:
    for path in paths:
        if re.search(r"\.asrsnap/(runs|cache)", _text_of(path.parent, path.name)):
            raise AsrsnapError(
                f"{path.name} uploads or caches transcripts, so nothing was written. Take .asrsnap/ out of it. "
                "On GitHub, delete it and run `asrsnap init --private --ci github` instead."
            )


def _text_of(folder: Path, name: str) -> str:
    return read_text(folder / name, name) if (folder / name).exists() else ""


def _new_texts(root: Path, model: Mapping[str, Any], *, with_dvc: bool, private: bool) -> dict[str, str]:
    """What each file should hold. Nothing is written yet, so that a refusal leaves them all as they were."""
    old = partial(_text_of, root)
    entry = contents.first_model(root, **model)
    attributes = ["/corpus.dvc merge=asrsnap-corpus", *_ATTRIBUTES] if with_dvc else _ATTRIBUTES
    ignored = ["__pycache__/", *(f"/{name}" for name in SPOKEN if private)]
    texts = {"params.yaml": contents.with_model(old("params.yaml"), entry, was_chosen=any(model.values()))}
    if not (root / "clips.csv.dvc").exists():  # in a new clone it is still to be pulled
        texts["clips.csv"] = old("clips.csv") or "id,audio,text,language,tags,keywords\n"
        parse_manifest(texts["clips.csv"])
    texts[GATE_FILE] = old(GATE_FILE) or contents.template("gate.txt")
    if "Gate(" not in texts[GATE_FILE]:
        raise AsrsnapError(f"{GATE_FILE} is there and is not the gate. Nothing was written; rename it first.")
    texts[".gitattributes"] = contents.with_lines(old(".gitattributes"), attributes)
    texts[".gitignore"] = contents.with_lines(old(".gitignore"), ignored)
    return texts | {"dvc.yaml": contents.with_stages(old("dvc.yaml"), private=private)} if with_dvc else texts


def _write_project(
    root: Path, top: Path, model: Mapping[str, Any], *, with_dvc: bool, private: bool
) -> tuple[list[str], list[str]]:
    """Returns a line for each file, and advice."""
    texts = _new_texts(root, model, with_dvc=with_dvc, private=private)
    is_new = "clips.csv" in texts and not _text_of(root, "clips.csv")
    corpus, has_pointer = root / "corpus", (root / "corpus.dvc").exists()
    has_untracked_audio = with_dvc and not has_pointer and any(corpus.glob("*"))
    # Audio is taken out of git only for a project that was started with --no-dvc, or that must keep none there.
    moves_audio = has_untracked_audio and not is_new and not contents.our_stage(_text_of(root, "dvc.yaml"))
    leaves_audio = has_untracked_audio and not moves_audio and not private
    for_dvc = ["corpus"] if with_dvc and not has_pointer and not leaves_audio else []
    for_dvc += [name for name in SPOKEN if private and not (root / f"{name}.dvc").exists()]
    if "snapshots" in for_dvc and is_private(root) and not (root / "snapshots").exists():
        require_current(root)  # a lost pointer must not come back empty

    lines = []
    if with_dvc and not any((one / ".dvc").is_dir() for one in (root, *root.parents) if one.is_relative_to(top)):
        dvc(root, "init", *([] if root == top else ["--subdir"]))
        lines.append("created  .dvc/")
    with transaction(root) as files:
        for name, text in texts.items():
            before = _text_of(root, name)
            if text != before:
                files.write(root / name, encode_like(root / name, text))
            lines.append(f"{'kept' if text == before else 'extended' if before else 'created':9}{name}")
        if leaves_audio:
            lines.append("kept     corpus/ (it has files already; `dvc add corpus` tracks them)")
        if not has_pointer and not corpus.exists():
            corpus.mkdir()
            lines.append("created  corpus/")
        if "corpus" in for_dvc:
            ignore_corpus(root, files)
        if "snapshots" in for_dvc:
            (root / "snapshots").mkdir(exist_ok=True)
        if for_dvc:
            files.finish_with(partial(_move_to_dvc, root, top, for_dvc), writes=root / f"{for_dvc[0]}.dvc")
            lines += [f"created  {name}.dvc" for name in for_dvc]

    has_dvc = with_dvc or has_pointer
    if is_new:
        privacy = _SPEECH_IN_DVC if private else _AUDIO_IN_DVC if has_dvc else _AUDIO_IN_GIT
        return lines, [_FIRST_STEPS.format(refresh="dvc repro" if has_dvc else "asrsnap run"), privacy]
    if "clips.csv" in for_dvc:
        return lines, [_SPEECH_IN_DVC, _SPEECH_MOVED]
    return lines, [_AUDIO_MOVED] if moves_audio else []


def _move_to_dvc(root: Path, top: Path, names: list[str]) -> None:
    """What git has kept until now leaves git's index, and stays on the disk."""
    in_git = git(root, "ls-files", "-z", "--stage", "--full-name", "--", *names)
    try:
        git(root, "rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", *names)
        dvc(root, "add", "--no-relink", *names)
    except BaseException:
        git(top, "update-index", "-z", "--index-info", feed=in_git)
        for name in names:
            (root / f"{name}.dvc").unlink(missing_ok=True)
        raise


def _configure_merge_drivers(root: Path) -> None:
    """git never clones its configuration, which is why a colleague runs `init` too."""
    configured = git(root, "config", "--list", "--name-only").decode().split()
    python = shlex.quote(Path(sys.executable).as_posix())
    for name, arguments in _MERGE_DRIVERS.items():
        if f"merge.{name}.driver" not in configured:
            git(root, "config", f"merge.{name}.driver", f"{python} {arguments}")
