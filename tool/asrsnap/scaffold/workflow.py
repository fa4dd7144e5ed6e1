"""The GitHub workflow that `init --ci github` writes."""

import json
import re
from dataclasses import dataclass

from asrsnap.errors import AsrsnapError
from asrsnap.scaffold.editors import template
from asrsnap.wording import quoted

TOP = "."  # the folder of a project at the top of its repository
_AUDIO_MB = 20
_PLAIN_FOLDER = re.compile(r"\w[\w./ -]*")  # nothing that a workflow or a glob would read as syntax


@dataclass(frozen=True)
class Workflow:
    install: str  # the command that installs asrsnap, run in the project's folder
    audio: bool = False  # whether the uploaded report holds audio


def workflow_name(folder: str) -> str:
    """Each project in a repository has a workflow of its own."""
    return "asrsnap" if folder == TOP else "asrsnap-" + re.sub(r"\W+", "-", folder)


def render_workflow(workflow: Workflow, folder: str = TOP) -> str:
    """`folder` is the project's, relative to the top of the repository."""
    if folder != TOP and not _PLAIN_FOLDER.fullmatch(folder):
        raise AsrsnapError(f"A workflow cannot name the folder {quoted(folder)}. Use letters, digits and _ . - only.")
    values = {
        "NAME": workflow_name(folder),
        "FOLDER": json.dumps(folder, ensure_ascii=False),
        "PREFIX": "" if folder == TOP else f"{folder}/",
        "AUDIO": str(_AUDIO_MB if workflow.audio else 0),
        "INSTALL": json.dumps(workflow.install, ensure_ascii=False),
    }
    return re.sub(f"@({'|'.join(values)})@", lambda found: values[found[1]], template("github.yml"))
