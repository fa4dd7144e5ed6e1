"""The recipes in docs/models.md, run as they are written there, on real recognizers."""

import os
import re
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from filelock import FileLock

from asrsnap import score
from projects import sh

RECIPES = (Path(__file__).parents[2] / "docs/models.md").read_text("utf-8")
CLIPS = {"pharmacy/dose-1": "Take 15 milligrams at night.", "pharmacy/food": "Don't take it without food."}
PORT = Path(sys.prefix) / "faster-whisper-1.2.1"  # built once, and kept with the environment that runs the tests

# The converter needs torch and transformers, which are here, and CTranslate2, which is there.
CONVERT = "import sys; sys.path.append(sys.argv.pop(1)); from ctranslate2.converters.transformers import main; main()"


def block(start):
    """The code block that starts like this."""
    (found,) = [text for text in re.findall(r"```\w+\n(.*?)```", RECIPES, re.DOTALL) if text.startswith(start)]
    return found


def follow(project, speech, *, model, script):
    """Set a project up as a recipe says, and give its error rate."""
    for number, clip in enumerate(CLIPS):
        shutil.copy(speech(clip), project.root / f"corpus/{number}.flac")
    rows = [{"id": clip, "audio": f"{n}.flac", "text": CLIPS[clip], "language": "en"} for n, clip in enumerate(CLIPS)]
    project.clips(rows)
    project.write("params.yaml", block(f"models:\n  {model}:"))
    project.write(script, block(f"# {script}"))
    project.accept()
    assert "2 from the cache" in project("asrsnap run")
    project("pytest")
    transcripts = [row["text"] for row in project.record(model).values()]
    return score(" ".join(CLIPS.values()), " ".join(transcripts), language="en").mixed.rate


@pytest.fixture
def port():
    """A folder with faster-whisper's environment, and whisper-tiny converted for it."""
    with FileLock(f"{PORT}.lock"):
        if not (PORT / "built").exists():
            shutil.rmtree(PORT, ignore_errors=True)
            environment = PORT / ".venv-port"
            venv.create(environment, symlinks=True)
            pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
            sh(PORT, [*pip, "install", "--quiet", "--no-compile", "faster-whisper==1.2.1"])
            arguments = re.search(r"^ct2-transformers-converter (.*)", RECIPES, re.MULTILINE)[1].split()
            site = sysconfig.get_path("purelib", vars={"base": environment})
            sh(PORT, [sys.executable, "-c", CONVERT, site, *arguments])
            (PORT / "built").touch()
    return PORT


@pytest.mark.hub
@pytest.mark.skipif(os.name == "nt", reason="the recipe's paths are POSIX")
def test_faster_whisper_in_its_own_environment(quick, speech, port):
    for folder in (".venv-port", "models"):
        (quick.root / folder).symlink_to(port / folder)
    assert follow(quick, speech, model="faster-whisper", script="port.py") <= 0.2
    assert '"interpreter/faster-whisper": "1.2.1"' in quick.read("snapshots/faster-whisper/model.json")


def test_pocketsphinx_as_a_command(quick, speech):
    assert follow(quick, speech, model="pocketsphinx", script="hear.py") <= 0.5
