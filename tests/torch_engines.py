"""Loading an engine that runs a torch model, and reading what it gives."""

import hashlib
import inspect
import os
import pickle
import tempfile
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from asrsnap.engines.registry import make_engine
from asrsnap.settings import Model

TRANSFORMERS_5 = int(version("transformers").partition(".")[0]) >= 5
KEPT_CHECKPOINTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asrsnap-tests"
_BUILT_WITH = ("dashscope", "qwen-asr", "tokenizers", "torch", "transformers")


def kept(build, *arguments):
    """The folder that `build(folder, *arguments)` fills. That is slow, so it is kept for later test sessions.

    It is built again when the arguments, the code that builds it or the libraries change. A test must not write to it.
    """
    sources = [Path(inspect.getfile(build)), *sorted(Path(__file__).parent.glob("qwen_*.py"))]
    recipe = [[path.read_bytes() for path in sources], [version(name) for name in _BUILT_WITH], arguments]
    folder = KEPT_CHECKPOINTS / f"{build.__name__}-{hashlib.sha256(pickle.dumps(recipe)).hexdigest()[:16]}"
    KEPT_CHECKPOINTS.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=KEPT_CHECKPOINTS) as scratch:
                unfinished = Path(scratch, "checkpoint")
                unfinished.mkdir()
                build(unfinished, *arguments)
                unfinished.rename(folder)
    return folder


def loaded(engine, source, **options):
    model = Model(engine=engine, source=str(source), options={"device": "cpu"} | options)
    made = make_engine("main", model, Path())
    made.load()
    return made


def evidence(recognition):
    transcript = recognition.transcript
    return transcript.text, transcript.language, transcript.flags


def linked_copy(source, folder, *, without=()):
    """A checkpoint whose files are links to another's, so that a test can replace some of them."""
    for path in Path(source).iterdir():
        if path.name not in without:
            (folder / path.name).symlink_to(path.resolve())
    return folder


def drop_tensor(folder, name):
    from safetensors.torch import load_file, save_file

    path = folder / "model.safetensors"
    tensors = load_file(path)
    del tensors[name]
    path.unlink()
    save_file(tensors, path, metadata={"format": "pt"})
