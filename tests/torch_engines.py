"""Loading an engine that runs a torch model, and reading what it gives."""

from importlib.metadata import version
from pathlib import Path

from asrsnap.engines.registry import make_engine
from asrsnap.settings.params import Model

TRANSFORMERS_5 = int(version("transformers").partition(".")[0]) >= 5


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
