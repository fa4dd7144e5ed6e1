"""What `init` writes into each file. It only ever adds to a file's text."""

import io
import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.validation import validate
from asrsnap.settings import Model, parse_settings, parse_yaml
from asrsnap.wording import quoted

# The line `stages:`, and the indentation of the first stage below it.
_STAGES_LINE = re.compile(r"^stages:[ \t]*(?:#.*)?\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*( +)?)", re.MULTILINE)

NAME = "main"
DEFAULT_ENGINE = "qwen"

_DEFAULT_SOURCES = {"qwen": "Qwen/Qwen3-ASR-0.6B", "transformers": "openai/whisper-base"}
_DEFAULT_OPTIONS = {"qwen": {"dtype": "float32"}}
_EXAMPLE_SOURCES = {
    "openai": "http://localhost:8000/v1",
    "python": "my_module:transcribe",
    "command": '"my-recognizer {audio}"',
    "file": "transcripts.jsonl",
}
_PIN_IT = "# A model from the Hugging Face Hub can be pinned: add `revision:` with a commit, beside `source:`.\n"

TOP = "."  # the folder of a project at the top of its repository
_AUDIO_MB = 20
_PLAIN_FOLDER = re.compile(r"\w[\w./ -]*")  # nothing that a workflow or a glob would read as syntax
_PART = re.compile(r"^#if (\w+)\n(.*?)^#end\n", re.MULTILINE | re.DOTALL)  # lines for one kind of project
_MANIFEST_DEPENDENCY = re.compile(r"^ +deps:\s+- clips\.csv\r?\n(?= +params:)", re.MULTILINE)


def template(name: str) -> str:
    return (files("asrsnap.commands.init") / "templates" / name).read_text("utf-8")


def with_model(text: str, model: Model, *, was_chosen: bool) -> str:
    """params.yaml. If it has models already, one that the user chose must be among them."""
    document = parse_yaml(text, "params.yaml")
    if not isinstance(document, dict) or "models" not in document:
        text = _appended(text, render_models(model))
    try:
        settings = parse_settings(text)
    except AsrsnapError as error:
        advice = "Nothing was written. If that key is your own, run `asrsnap init` in a subfolder."
        raise AsrsnapError(f"{error}\n{advice}") from None
    is_there = any((one.engine, one.source) == (model.engine, model.source) for one in settings.models.values())
    if was_chosen and not is_there:
        raise AsrsnapError(f"params.yaml has models already, so nothing was written. Add:\n{render_models(model)}")
    return text


def with_lines(text: str, lines: Sequence[str]) -> str:
    """.gitattributes and .gitignore."""
    missing = [line for line in lines if line not in text.splitlines()]
    return _appended(text, "".join(f"{line}\n" for line in missing)) if missing else text


def our_stage(text: str) -> dict[str, Any]:
    """The stage of a dvc.yaml that runs the models. It is empty if there is none."""
    match parse_yaml(text, "dvc.yaml"):
        case {"stages": {"asrsnap": {"do": dict(stage)} | dict(stage)}}:
            return stage
    return {}


def with_stages(text: str, *, private: bool = False) -> str:
    """dvc.yaml. In a private project no stage of ours depends on clips.csv.

    If one did, `dvc repro` would make clips.csv.dvc match the disk, and so drop the rows that were not yet pulled.
    """
    text = text if our_stage(text) else _with_stages_inserted(text)
    if private and "clips.csv" in our_stage(text).get("deps", ()):
        ours = max(text.find("asrsnap run"), 0)
        text = text[:ours] + _MANIFEST_DEPENDENCY.sub("", text[ours:], count=1)
        if "clips.csv" in our_stage(text).get("deps", ()):
            raise AsrsnapError("dvc.yaml: take clips.csv out of the asrsnap stage's deps. Nothing was written.")
    return text


def _with_stages_inserted(text: str) -> str:
    """They are inserted as text, so that the user's comments and layout stay as they are."""
    stages = template("stages.yaml")
    opening = _STAGES_LINE.search(text)
    if opening:
        head, tail = text[: opening.end()], text[opening.end() :]
        merged = _appended(head, textwrap.indent(stages, opening[1] or "  ")) + tail
    else:
        merged = _appended(text, "stages:\n" + textwrap.indent(stages, "  "))
    with suppress(AsrsnapError, AttributeError, TypeError):  # the result must mean the old file with these stages added
        expected = parse_yaml(text, "dvc.yaml") or {}
        expected["stages"] = (expected.get("stages") or {}) | parse_yaml(stages, "stages")
        if parse_yaml(merged, "dvc.yaml") == expected:
            return merged
    advice = f"Add these stages, then try again:\n{stages}"
    raise AsrsnapError(f"dvc.yaml could not be extended, so nothing was written. {advice}")


def _appended(text: str, addition: str) -> str:
    """The addition starts on a line of its own, and takes the file's line endings."""
    ending = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += ending
    return text + addition.replace("\n", ending)


def first_model(root: Path, *, engine: str | None, source: str | None, options: Mapping[str, Any]) -> Model:
    """A model's entry, with the engine's defaults filled in, and checked as the engine will check it."""
    engine = engine or DEFAULT_ENGINE
    source = source or _DEFAULT_SOURCES.get(engine)
    if not source and engine in _EXAMPLE_SOURCES:
        raise AsrsnapError(f"--engine {engine} needs a source, such as: --source {_EXAMPLE_SOURCES[engine]}")
    entry = {"engine": engine, "source": source or "(none)", "options": {**_DEFAULT_OPTIONS.get(engine, {}), **options}}
    model = validate(Model, entry, "the model")
    try:
        make_engine(NAME, model, root)
    except AsrsnapError as error:
        raise AsrsnapError(f"{str(error).removeprefix(f'params.yaml, models.{NAME}.')} Nothing was written.") from None
    if not source:
        raise AsrsnapError(f"--engine {engine} needs a --source.")
    return model


def render_models(model: Model) -> str:
    """The section as YAML."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 2**20  # a command line stays on one line
    yaml.dump({"models": {NAME: model.model_dump(exclude_defaults=True)}}, text)
    return (_PIN_IT if model.engine in _DEFAULT_SOURCES else "") + text.getvalue()


def workflow_name(folder: str) -> str:
    """Each project in a repository has a workflow of its own."""
    return "asrsnap" if folder == TOP else "asrsnap-" + re.sub(r"\W+", "-", folder)


def render_workflow(install: str, folder: str = TOP, *, audio: bool = False, private: bool = False) -> str:
    """`install` installs asrsnap in `folder`, which is the project's from the top. `audio` is for the report."""
    if folder != TOP and not _PLAIN_FOLDER.fullmatch(folder):
        raise AsrsnapError(f"A workflow cannot name the folder {quoted(folder)}. Use letters, digits and _ . - only.")
    values = {
        "NAME": workflow_name(folder),
        "FOLDER": json.dumps(folder, ensure_ascii=False),
        "PREFIX": "" if folder == TOP else f"{folder}/",
        "AUDIO": str(_AUDIO_MB if audio else 0),
        "INSTALL": json.dumps(install, ensure_ascii=False),
    }
    kind = "private" if private else "public"
    text = _PART.sub(lambda part: part[2] if part[1] == kind else "", template("github.yml"))
    return re.sub(f"@({'|'.join(values)})@", lambda found: values[found[1]], text)
