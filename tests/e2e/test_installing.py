"""The README's first commands, with asrsnap installed as a user would install it."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from projects import ENV, MODEL, Project, write_tone

ROOT = Path(__file__).parents[2]
FIRST_COMMANDS = (ROOT / "README.md").read_text("utf-8").split("```sh\n")[2].partition("```")[0]


def install(folder):
    """A new environment's Python, with asrsnap from a git URL. Its dependencies are borrowed, to need no network."""
    checkout = Project(folder / "checkout")
    shutil.copytree(ROOT / "tool", checkout.root / "tool", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout.root)
    checkout("git init -q")
    checkout.commit()
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    borrowed = {path for path in sys.path if path.endswith("site-packages")} | {sysconfig.get_path("purelib")}
    (next(folder.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text("\n".join(borrowed))
    documented = re.search(r"git\+file://\w+", (ROOT / "docs/ci.md").read_text("utf-8"))[0]
    requirement = f"asrsnap[qwen] @ {documented}{checkout.root}"
    checkout([python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", requirement])
    for tool in ("dvc", "pytest"):
        (python.parent / tool).write_text(f'#!/bin/sh\nexec "{python}" -m {tool} "$@"\n')
        (python.parent / tool).chmod(0o755)
    return python


@pytest.mark.skipif(sys.platform == "win32", reason="the README's commands are for a POSIX shell")
def test_the_readmes_commands_from_an_installed_package(tmp_path):
    python = install(tmp_path)
    user = Project(tmp_path / "user")
    write_tone(user.root / "recordings/a.wav")
    user.write("recordings/a.txt", "Hello there.")
    user.write("model.py", MODEL)
    user.hears(["hello there"])
    user.params({"main": {"engine": "python", "source": "model:hear"}})
    user("git init -q")
    assert str(tmp_path / "env") in user([python, "-c", "import asrsnap; print(asrsnap.__file__)"])
    script = "\n".join(line for line in FIRST_COMMANDS.splitlines() if not line.startswith("pip install"))
    variables = ENV | {"PATH": f"{python.parent}:{ENV['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=user.root, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert 'raw: "hello there"' in user.read("snapshots/main/a.snap")
