"""`asrsnap init`: give a git repository the pipeline. It adds to the user's files and never replaces one."""

import json
import re
import shlex
import sys
import textwrap
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from asrsnap.corpus.manifest import parse_manifest
from asrsnap.errors import AsrsnapError
from asrsnap.files import GATE_FILE, read_text, replace_all
from asrsnap.programs import dvc, git
from asrsnap.settings.params import parse_settings, parse_yaml

_ATTRIBUTES = ["/corpus.dvc merge=dvc", "/clips.csv merge=asrsnap-clips", "/snapshots/**/*.snap text eol=lf"]
_DRIVERS = {
    "dvc": "-m dvc git-hook merge-driver --ancestor %O --our %A --their %B",
    "asrsnap-clips": "-m asrsnap merge-clips %O %A %B",
}


def _template(name: str) -> str:
    return (files("asrsnap.scaffold") / "templates" / name).read_text("utf-8")


def github_workflow(install: str, audio_mb: int) -> str:
    return _template("github.yml").replace("@AUDIO@", str(audio_mb)).replace("@INSTALL@", json.dumps(install))


def initialize(root: Path, workflow: str | None = None) -> Iterator[str]:
    """Everything is checked before anything is written."""
    try:
        top = Path(git(root, "rev-parse", "--show-toplevel").decode().strip()).resolve()
    except AsrsnapError:
        raise AsrsnapError("This folder is not in a git repository. Run `git init` first.") from None
    if workflow and top != root:
        raise AsrsnapError("The workflow expects the project at the top of the repository. See the docs on CI.")
    editors = {
        "params.yaml": _params,
        "clips.csv": _manifest,
        "dvc.yaml": _pipeline,
        GATE_FILE: _gate,
        ".gitattributes": _attributes,
    }
    if workflow:
        editors[".github/workflows/asrsnap.yml"] = lambda text: text or workflow
    before = {name: read_text(root / name, name) if (root / name).exists() else "" for name in editors}
    after = {name: edit(before[name]) for name, edit in editors.items()}
    if not any((folder / ".dvc").is_dir() for folder in (root, *root.parents) if folder.is_relative_to(top)):
        dvc(root, "init", "--quiet", *([] if root == top else ["--subdir"]))
        yield "created  .dvc/"
    replace_all({root / name: text.encode() for name, text in after.items() if text != before[name]})
    for name in editors:
        yield f"{'kept' if after[name] == before[name] else 'extended' if before[name] else 'created':9}{name}"
    yield from _track_corpus(root)
    # git never clones its configuration, which is why a colleague runs `init` too.
    configured = git(root, "config", "--list", "--name-only").decode().split()
    for name, arguments in _DRIVERS.items():
        if f"merge.{name}.driver" not in configured:
            git(root, "config", f"merge.{name}.driver", f"{shlex.quote(Path(sys.executable).as_posix())} {arguments}")


def _track_corpus(root: Path) -> Iterator[str]:
    if (root / "corpus.dvc").exists():
        return
    if (root / "corpus").exists() and any((root / "corpus").iterdir()):
        yield "kept     corpus/ (it has files already; `dvc add corpus` tracks them)"
        return
    (root / "corpus").mkdir(exist_ok=True)
    dvc(root, "add", "--quiet", "corpus")
    yield "created  corpus/ and corpus.dvc"


def _appended(text: str, addition: str) -> str:
    ending = "\r\n" if "\r\n" in text else "\n"
    return text + (ending if text and not text.endswith("\n") else "") + addition.replace("\n", ending)


def _params(text: str) -> str:
    document = parse_yaml(text, "params.yaml")
    if not (isinstance(document, dict) and "models" in document):
        text = _appended(text, _template("params.yaml"))
    try:
        parse_settings(text)
    except AsrsnapError as error:
        raise AsrsnapError(
            f"{error}\nNothing was written. If that key is your own, run `asrsnap init` in a subfolder."
        ) from None
    return text


def _manifest(text: str) -> str:
    if text:
        parse_manifest(text)
    return text or "id,audio,text,language,tags,keywords\n"


def _gate(text: str) -> str:
    if text and "Gate(" not in text:
        raise AsrsnapError(f"{GATE_FILE} is there and is not the gate. Nothing was written; rename it first.")
    return text or _template("gate.txt")


def _attributes(text: str) -> str:
    missing = [line for line in _ATTRIBUTES if line not in text.splitlines()]
    return _appended(text, "".join(f"{line}\n" for line in missing)) if missing else text


def _pipeline(text: str) -> str:
    """Inserted as text, so that the user's comments and layout stay as they are."""
    document, ours = parse_yaml(text, "dvc.yaml") or {}, _template("stages.yaml")
    theirs = (document.get("stages") or {}) if isinstance(document, dict) else None
    if isinstance(theirs, dict) and "asrsnap" in theirs:
        return text
    if opening := re.search(r"^stages:[ \t]*(?:#.*)?\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*( +)?)", text, re.MULTILINE):
        merged = _appended(text[: opening.end()], textwrap.indent(ours, opening[1] or "  ")) + text[opening.end() :]
    else:
        merged = _appended(text, "stages:\n" + textwrap.indent(ours, "  "))
    try:
        intact = isinstance(theirs, dict) and parse_yaml(merged, "") == document | {
            "stages": theirs | parse_yaml(ours, "")
        }
    except AsrsnapError:
        intact = False
    if not intact:
        raise AsrsnapError(
            f"dvc.yaml could not be extended, so nothing was written. Add these stages, then try again:\n{ours}"
        )
    return merged
