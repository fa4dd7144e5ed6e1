"""What `init` does to each file. Each function takes the text, empty if there is no file, and only adds to it."""

import re
import textwrap
from collections.abc import Sequence
from importlib.resources import files

from asrsnap.corpus.manifest import parse_manifest
from asrsnap.errors import AsrsnapError
from asrsnap.files import GATE_FILE
from asrsnap.scaffold.first_model import render_models
from asrsnap.settings.params import Model, parse_settings
from asrsnap.settings.yaml import parse_yaml

# The line `stages:`, and the indentation of the first stage below it.
_STAGES_LINE = re.compile(r"^stages:[ \t]*(?:#.*)?\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*( +)?)", re.MULTILINE)


def template(name: str) -> str:
    return (files("asrsnap.scaffold") / "templates" / name).read_text("utf-8")


def with_model(text: str, model: Model, *, was_chosen: bool) -> str:
    """params.yaml. If it has models already, one that the user chose must be among them."""
    document = parse_yaml(text, "params.yaml")
    has_models = isinstance(document, dict) and "models" in document
    if not has_models:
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


def with_header(text: str) -> str:
    """clips.csv."""
    if not text:
        return "id,audio,text,language,tags,keywords\n"
    parse_manifest(text)
    return text


def with_gate(text: str) -> str:
    if text and "Gate(" not in text:
        raise AsrsnapError(f"{GATE_FILE} is there and is not the gate. Nothing was written; rename it first.")
    return text or template("gate.txt")


def with_lines(text: str, lines: Sequence[str]) -> str:
    """.gitattributes and .gitignore."""
    missing = [line for line in lines if line not in text.splitlines()]
    return _appended(text, "".join(f"{line}\n" for line in missing)) if missing else text


def has_stages(text: str) -> bool:
    """Whether a dvc.yaml has asrsnap's stages."""
    document = parse_yaml(text, "dvc.yaml")
    stages = document.get("stages") if isinstance(document, dict) else None
    return isinstance(stages, dict) and "asrsnap" in stages


def with_stages(text: str) -> str:
    """dvc.yaml. The stages are inserted as text, so that the user's comments and layout stay as they are."""
    if has_stages(text):
        return text
    stages = template("stages.yaml")
    opening = _STAGES_LINE.search(text)
    if opening:
        head, tail = text[: opening.end()], text[opening.end() :]
        merged = _appended(head, textwrap.indent(stages, opening[1] or "  ")) + tail
    else:
        merged = _appended(text, "stages:\n" + textwrap.indent(stages, "  "))
    if not _gained_only(stages, old=text, new=merged):
        advice = f"Add these stages, then try again:\n{stages}"
        raise AsrsnapError(f"dvc.yaml could not be extended, so nothing was written. {advice}")
    return merged


def _gained_only(stages: str, *, old: str, new: str) -> bool:
    """Whether the new dvc.yaml means the same as the old one with these stages added."""
    try:
        expected = parse_yaml(old, "dvc.yaml") or {}
        expected["stages"] = (expected.get("stages") or {}) | parse_yaml(stages, "stages")
        return bool(parse_yaml(new, "dvc.yaml") == expected)
    except (AsrsnapError, AttributeError, TypeError):
        return False


def _appended(text: str, addition: str) -> str:
    """The addition starts on a line of its own, and takes the file's line endings."""
    ending = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += ending
    return text + addition.replace("\n", ending)
