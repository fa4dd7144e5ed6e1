"""The `python` engine, and engines from other packages, with real processes."""

import json
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

from projects import Project, write_tone


def texts(project, model="main"):
    return [row.get("text") for row in project.record(model).values()]


def function(source="model:hear", **options):
    return {"engine": "python", "source": source, "options": options}


def test_a_failing_clip_stops_no_other_and_is_never_cached(quick):
    quick.listening(["fine", "!raise", "!hang", "!die", None, "fine too"], timeout=3)
    output = quick("asrsnap run", status=2)
    for message in ("4 clips failed", "no luck (model.py, line", "no answer in 3 s", "died (exit status 3)"):
        assert message in output
    assert "should be a string" in output
    assert texts(quick) == ["fine", None, None, None, None, "fine too"]
    assert {"text", "language", "tokens", "seconds", "flags"} <= quick.record()["c1"].keys()
    quick.write("clips.csv", "id,audio\nrenamed,c1.wav\nc2,c2.wav\n")
    assert "1 from the cache, 1 failed" in quick("asrsnap run", status=2)


LOADS_IN_MANY_WAYS = """
import importlib, runpy, sys
sys.path += ["src", "../common", "../site-packages"]
from parts import near
import outside, patched

def hear(samples, **_):
    print("noise")
    by_name = importlib.import_module("by_" + "name")
    return " ".join([near.IT, outside.IT, patched.IT, by_name.IT, runpy.run_path("hooks/by_path.py")["IT"]])
"""


def test_every_module_that_the_function_loads_counts(quick):
    modules = ["src/parts/near.py", "../common/outside.py", "../site-packages/patched.py", "by_name.py"]
    modules.append("hooks/by_path.py")
    quick.listening(["a"]).write("model.py", LOADS_IN_MANY_WAYS)
    quick.write("src/parts/__init__.py", "")
    for module in modules:
        quick.write(module, "IT = 'one'")
    quick.accept()
    assert "1 from the cache" in quick("asrsnap run")
    for module in modules:
        quick.write(module, "IT = 'three'")
        assert "is stale" in quick("asrsnap accept", status=2)
        quick.write(module, "IT = 'one'")
    quick.write("../common/outside.py", "IT = 'three'")
    quick("asrsnap run")
    assert texts(quick) == ["one three one one one"]


def test_a_module_that_is_edited_after_it_was_loaded_stops_the_run(quick):
    quick.listening(["a"]).write("../common/words.py", "")
    edits = "def hear(samples, **_):\n    open('../common/words.py', 'w').write('new = 1')\n    return 'a'"
    quick.write("model.py", f"import sys\nsys.path.append('../common')\nimport words\n{edits}")
    assert "../common/words.py has changed" in quick("asrsnap run", status=2)


GENERATES_CODE = """
import runpy, tempfile
folder = tempfile.mkdtemp(dir=".")
open(f"{folder}/made.py", "w").write("IT = 'a'")
hear = lambda samples, **_: runpy.run_path(f"{folder}/made.py")["IT"]
"""


def test_code_that_the_function_generates_is_not_watched(quick):
    quick.listening(["a"]).write("model.py", GENERATES_CODE)
    quick("asrsnap run")
    next(quick.root.glob("*/made.py")).unlink()
    assert "1 from the cache" in quick("asrsnap run")


def test_a_listed_variable_is_part_of_the_fingerprint(quick):
    quick.listening(["yes"], variables=["CHECKPOINT"])("asrsnap run", CHECKPOINT="a")
    assert "1 from the cache" in quick("asrsnap run", CHECKPOINT="a")
    assert "stale: code and files" in quick("asrsnap accept", status=2, CHECKPOINT="b")
    assert "1 transcribed" in quick("asrsnap run", CHECKPOINT="b")


ASKS = """
import os, wave

def hear(samples, id, path, weights, **_):
    return f"{open(weights).read()} {id} {os.path.basename(path)} {wave.open(path).getnframes()}"

def own_path(samples, path="mine.bin", **_):
    return path
"""


def test_arguments_and_the_clips_id_and_path(quick):
    write_tone(quick.root / "corpus/same.wav", seconds=0.5)
    rows = [{"id": clip, "audio": "same.wav"} for clip in "ab"]
    quick.clips([*rows, {"id": "part", "audio": "same.wav", "start": 0.1, "end": 0.2}])
    quick.write("model.py", ASKS)
    quick.write("small.bin", "small")
    quick.params({"main": function(arguments={"weights": "small.bin"}), "old": function("model:own_path")})
    quick("asrsnap run")
    assert texts(quick) == ["small a same.wav 8000", "small b same.wav 8000", "small part clip.wav 1600"]
    assert texts(quick, "old") == ["mine.bin"] * 3
    assert not list((quick.root / ".asrsnap/scratch").iterdir())
    quick.write("small.bin", "retrained")
    assert "is stale" in quick("asrsnap accept main", status=2)


def test_an_argument_that_the_function_lacks_is_one_error(quick):
    quick.listening(["a", "b"], arguments={"beams": 5})
    assert "did not load: TypeError: got an unexpected keyword argument 'beams'" in quick("asrsnap run", status=2)


@pytest.mark.skipif(sys.platform == "win32", reason="links")
def test_another_environments_python_needs_only_numpy(quick):
    environment = quick.root / ".venv-port"
    venv.create(environment, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    quick.listening(["a"]).params({"main": function(interpreter=".venv-port/bin/python")})
    assert "its environment lacks numpy" in quick("asrsnap run", status=2)
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (site / part.name).symlink_to(part)
    Project(site).write("port.py", "IT = 'ported'")
    Project(site).write("port-1.0.dist-info/METADATA", "Name: port\nVersion: 1.0\n")
    alone = "import importlib.util, port\nassert not importlib.util.find_spec('asrsnap')\n"
    quick.write("model.py", alone + "def hear(samples, **_):\n    return f'{port.IT} {samples.dtype} {len(samples)}'")
    quick("asrsnap run")
    assert texts(quick) == ["ported float32 4800"]
    Project(site).write("port-1.0.dist-info/METADATA", "Name: port\nVersion: 2.0\n")
    assert "interpreter/port 1.0 -> 2.0" in quick("asrsnap accept", status=2)
    quick("asrsnap run")
    shutil.copytree(environment, quick.root / ".venv-fork", symlinks=True)
    quick.params({"main": function(interpreter=".venv-fork/bin/python")})
    assert "interpreter/(path)" in quick("asrsnap accept", status=2)


@pytest.mark.parametrize(
    ("code", "options", "heard"),
    [
        ("def hear(samples): return 'plain'", {}, "plain"),
        ("def hear(samples, language): return language", {"language": "clip"}, "en"),
        ("def hear(samples, *, context): return context", {"context": "hint"}, "hint"),
        ("def hear(chunks): yield 'live'", {"live": True}, "live"),
    ],
)
def test_a_function_is_given_only_what_it_takes(quick, code, options, heard):
    quick.listening(["a"], **options).write("model.py", code)
    quick("asrsnap run")
    assert texts(quick) == [heard]


@pytest.mark.parametrize("text", ["str(number)", "'so ' * 400_000", "f'{number} ' * 1000"])
def test_a_live_function_that_never_ends_fails_its_clip_alone(quick, text):
    endless = f"    for number in range(10**12 if id == 'c1' else 0):\n        yield {text}\n    yield 'done'"
    quick.listening(["a", "b"], live=True).write("model.py", f"def hear(chunks, id):\n{endless}")
    assert "limit of" in quick("asrsnap run", status=2)
    assert texts(quick) == [None, "done"]


def test_an_engine_from_another_package(quick, tmp_path, monkeypatch):
    site = Project(tmp_path / "site")
    factory = "def make(source, arguments, **_):\n    return lambda samples, **_: ' '.join([source] * arguments)"
    site.write("parrot.py", factory)
    site.write("parrot-1.0.dist-info/METADATA", "Name: parrot\nVersion: 1.0\n")
    site.write("parrot-1.0.dist-info/entry_points.txt", "[asrsnap.engines]\nparrot = parrot:make\n")
    monkeypatch.syspath_prepend(site.root)
    quick.listening(["a"]).params({"main": {"engine": "parrot", "source": "hello", "options": {"arguments": 2}}})
    assert "Not cached" in quick("asrsnap run", PYTHONPATH=str(site.root))
    assert texts(quick) == ["hello hello"]
    header = json.loads(quick.read(".asrsnap/runs/main.jsonl").splitlines()[0])
    assert header["provenance"]["libraries"]["parrot"] == "1.0"
    for revision in ("v1", "v2"):
        quick.params({"main": quick.models["main"] | {"revision": revision}})
        assert "1 transcribed.\n" in quick("asrsnap run", PYTHONPATH=str(site.root))
