"""Driving a user's project from outside, as they would."""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sysconfig
from fnmatch import fnmatch

import numpy as np
import soundfile

import in_process
from asrsnap.private import CI_VARIABLES

PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
# These change what asrsnap does or prints, so a test that wants one sets it. It never takes it from whoever runs it.
NOT_INHERITED = (
    *CI_VARIABLES,  # a private project prints no speech
    *("GITHUB_*", "CI_JOB_URL", "BUILD_URL"),  # a comment links to the job that made it
    *("FORCE_COLOR", "NO_COLOR", "PY_COLORS", "TTY_*", "TERM", "COLUMNS", "LINES"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),  # in a hook, they would point a test's git at this repository
    *("ASRSNAP_*", "OPENAI_*"),
)


def without(patterns, variables):
    return {name: value for name, value in variables.items() if not any(fnmatch(name, one) for one in patterns)}


ENV = without([*NOT_INHERITED, "PYTEST_*"], os.environ) | {
    "PATH": PATH,
    "DVC_NO_ANALYTICS": "1",
    "DVC_TEST": "true",  # it looks for no new version, and leaves the streams where they are
    "PYTHONUTF8": "1",
    # Plugins that only this repository's own tests use, and that take a second to load.
    "PYTEST_ADDOPTS": "-p no:hypothesispytest -p no:pytest_cov -p no:anyio -p no:hydra_pytest",
    "COLUMNS": "120",
    **{f"GIT_{who}_NAME": "Tester" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tester@example.com" for who in ("AUTHOR", "COMMITTER")},
}
LONG = "after the storm the old sailor walked along the pier and checked every rope before he let the small boats go"
AWKWARD_IDS = ["a/b", "ab", "a:b", "会议 [1]", "007", "con", "x.snap/y", "x", "dose-3", "dose-30"]
DOSES = dict.fromkeys(AWKWARD_IDS, "Take 15 mg at night.")

# A recognizer that reads a clip's number from its first sample, and says what words.json has for it.
MODEL = """
import json, os, time

def hear(samples, language=None, context="", seed=0):
    number = str(round(samples[0] * 32768))
    with open(os.environ.get("CALLS", "calls.log"), "a") as log:
        print(number, language, repr(context), os.getpid(), file=log)
    time.sleep(float(os.environ.get("PAUSE", 0)))
    said = json.load(open("words.json", encoding="utf-8"))[number]
    if said == "!hang":
        time.sleep(600)
    if said == "!die":
        os._exit(3)
    if said == "!raise":
        raise ValueError("no luck")
    return said[seed % len(said)] if isinstance(said, list) else said
"""


def words_of(command):
    words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    return [shutil.which(words[0], path=PATH) or words[0], *words[1:]]


def sh(folder, command, status=0, **variables):
    """Both streams of a command, which must end with this status and no traceback."""
    done = subprocess.run(
        words_of(command), cwd=folder, env=ENV | variables, capture_output=True, stdin=subprocess.DEVNULL
    )
    return checked(command, status, done.returncode, (done.stdout + done.stderr).decode())


def call(folder, command, status=0, **variables):
    """Like `sh`, but `asrsnap`, `pytest` and `dvc` run in this process, which takes a hundredth of the time."""
    program, *words = shlex.split(command) if isinstance(command, str) else map(str, command)
    if program not in in_process.PROGRAMS:
        return sh(folder, command, status, **variables)
    with in_process.surroundings(folder, ENV | variables):
        found, output = in_process.PROGRAMS[program](words)
    return checked(command, status, found, output)


def checked(command, expected, status, output):
    assert status == expected and "Traceback (most" not in output, f"{command}: {status}\n{output}"
    return output.replace("\r\n", "\n")


def write_tone(path, number=1, seconds=0.3, rate=16_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = (6000 * np.sin(np.arange(round(seconds * rate)) / (3 + number))).astype(np.int16)
    samples[0] = number
    soundfile.write(path, samples, rate, format=None if path.suffix != ".sph" else "NIST")
    return path


class Project:
    def __init__(self, root):
        self.root = root

    def __call__(self, command, status=0, **variables):
        return sh(self.root, command, status, **variables)

    def call(self, command, status=0, **variables):
        """For the steps of a test that need no process of their own."""
        return call(self.root, command, status, **variables)

    def start(self, command, **variables):
        return subprocess.Popen(
            words_of(command), cwd=self.root, env=ENV | variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def clips(self, rows):
        with (self.root / "clips.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, dict.fromkeys(["id", *(column for row in rows for column in row)]))
            writer.writeheader()
            writer.writerows(rows)

    def rows(self):
        return {row["id"]: row for row in csv.DictReader(self.read("clips.csv").splitlines())}

    def params(self, models=None, **sections):
        self.models = models or self.models
        self.write("params.yaml", json.dumps({"models": self.models, **sections}, indent=2))

    def say(self, texts, model="main"):
        rows = ({"id": clip} | (text if isinstance(text, dict) else {"text": text}) for clip, text in texts.items())
        self.write(f"{model}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        return self

    def runs(self, texts, model="main"):
        """Make a run in which a model of `from_files` gives these transcripts."""
        self.say(texts, model)
        self.call(["asrsnap", "run", model])
        return self

    def record_weights(self, weights, model="main"):
        """Have the snapshots' record say that other weights made them."""
        name = f"snapshots/{model}/model.json"
        self.write(name, json.dumps(json.loads(self.read(name)) | {"engine": "python", "weights": weights}))
        return self

    def from_files(self, references, models=("main",), **columns):
        """Accepted snapshots in which every transcript is its reference."""
        self.clips([{"id": clip, "text": text, "language": "en", **columns} for clip, text in references.items()])
        self.params({name: {"engine": "file", "source": f"{name}.jsonl"} for name in models})
        for name in models:
            self.say(references, name)
        return self.accept()

    def listening(self, texts, **options):
        """Clips c1, c2, ... with audio, and the recognizer above."""
        for number in range(1, len(texts) + 1):
            write_tone(self.root / f"corpus/c{number}.wav", number)
        self.clips(
            [{"id": f"c{n}", "audio": f"c{n}.wav", "text": text, "language": "en"} for n, text in enumerate(texts, 1)]
        )
        self.write("model.py", MODEL)
        self.hears(texts)
        self.params(
            {"main": {"engine": "python", "source": "model:hear", "options": {"files": ["words.json"], **options}}}
        )
        return self

    def hears(self, texts):
        self.write("words.json", json.dumps(dict(enumerate(texts, 1))))

    def calls(self):
        """What the recognizer was called with since this was last asked."""
        log = self.root / "calls.log"
        lines = log.read_text("utf-8").splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [line.rpartition(" ")[0] for line in lines]

    def accept(self):
        self.call("asrsnap run")
        self.call("asrsnap accept")
        return self

    def commit(self, subject="A change"):
        self("git add -A")
        self(["git", "commit", "-qm", subject])

    def snapshots(self):
        files = (path for path in (self.root / "snapshots").rglob("*") if path.is_file())
        return {path.relative_to(self.root / "snapshots").as_posix(): path.read_bytes() for path in files}

    def changed_since(self, before):
        now = self.snapshots()
        return sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))

    def record(self, model="main"):
        return {row["id"]: row for row in map(json.loads, self.read(f".asrsnap/runs/{model}.jsonl").splitlines()[1:])}

    def diff(self, *sides):
        self.call(["asrsnap", "diff", *sides, "--format", "json", "--output", ".asrsnap/diff.json"])
        return json.loads(self.read(".asrsnap/diff.json"))


class QuickProject(Project):
    """A project whose `asrsnap`, `pytest` and `dvc` commands all run in this process."""

    __call__ = Project.call
