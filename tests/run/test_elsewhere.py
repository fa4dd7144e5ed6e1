"""A run from another machine, against a checkout that may lack the model's files."""

import json
import shutil
from dataclasses import replace

import pytest

from asrsnap.engines.registry import make_engine
from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.records.run import Run
from asrsnap.run.cache import open_cache
from asrsnap.run.staleness import model_changes, model_files
from asrsnap.settings import Model

# What DVC 3.67 writes for weights/, and for weights/model.bin alone, when that file holds "first".
FOLDER_HASH = "bdf75a3cd6983baf38f6a4fe058dfce3.dir"
FILE_HASH = "8b04d5e3775d298e78455efc5ca404d5"
FUNCTION = Model(engine="python", source="mine:hear", options={"files": ["weights", "words.txt"]})
COMMAND = Model(engine="command", source="python mine.py weights/model.bin words.txt {audio}")


def pointer(path, md5):
    return {"outs": [{"md5": md5, "path": path}]}


POINTERS = {
    "weights.dvc": (lambda md5: pointer("weights", md5), FOLDER_HASH),
    "dvc.lock": (lambda md5: {"stages": {"train": pointer("weights", md5)}}, FOLDER_HASH),
}


@pytest.fixture
def checkout(quick):
    quick.write("mine.py", "")
    quick.write("words.txt", "yes")
    quick.write("weights/model.bin", "first")
    return quick


def run_of(model, root):
    """The header of a run that is made now, and then taken to another machine."""
    engine = make_engine("main", model, root)
    with open_cache(root / ".asrsnap") as cache:
        provenance = engine.provenance(cache.digest, online=True)
        files = model_files(engine, cache)
        return Run(
            "main",
            provenance,
            {},
            source_fingerprint=engine.source_fingerprint(cache.digest),
            files=files,
            elsewhere=True,
        )


def changes(run, model, root):
    with open_cache(root / ".asrsnap") as cache:
        return "; ".join(model_changes(run, make_engine("main", model, root), cache))


@pytest.mark.parametrize("model", [FUNCTION, COMMAND], ids=["python", "command"])
@pytest.mark.parametrize("name", POINTERS)
def test_dvc_speaks_for_weights_that_are_not_pulled(checkout, model, name):
    document, md5 = POINTERS[name]
    checkout.write(name, json.dumps(document(md5)))
    run = run_of(model, checkout.root)
    shutil.rmtree(checkout.root / "weights")
    assert not changes(run, model, checkout.root)
    checkout.write("words.txt", "never")
    assert "words.txt has changed" in changes(run, model, checkout.root)
    checkout.write(name, json.dumps(document("other.dir")))
    assert "weights is not pulled, and DVC names another version" in changes(run, model, checkout.root)


def test_a_pointer_to_one_file_of_a_folder(checkout):
    checkout.write("weights/model.bin.dvc", json.dumps(pointer("model.bin", FILE_HASH)))
    run = run_of(FUNCTION, checkout.root)
    (checkout.root / "weights/model.bin").unlink()
    assert not changes(run, FUNCTION, checkout.root)
    checkout.write("weights/adapter.bin", "more")
    assert changes(run, FUNCTION, checkout.root) == "weights/adapter.bin is new"


def test_a_run_of_weights_that_were_never_added_does_not_pass_for_the_pointers(checkout):
    checkout.write("weights.dvc", json.dumps(pointer("weights", FOLDER_HASH)))
    checkout.write("weights/model.bin", "other")
    run = run_of(FUNCTION, checkout.root)
    shutil.rmtree(checkout.root / "weights")
    assert "DVC names another version" in changes(run, FUNCTION, checkout.root)


@pytest.mark.parametrize(("ignored", "fits"), [("weights/", True), ("", False)])
def test_a_missing_file_is_a_change_unless_git_ignores_it(checkout, quick_repo, ignored, fits):
    checkout.write(".gitignore", ignored)
    run = run_of(COMMAND, checkout.root)
    shutil.rmtree(checkout.root / "weights")
    assert (not changes(run, COMMAND, checkout.root)) == fits


def test_source_that_the_other_machine_loaded_must_match_but_not_what_it_installed(checkout):
    run = run_of(FUNCTION, checkout.root)
    for name, fits in (("lib/site-packages/a.py", True), ("build/fast.so", False), ("plugins/a.py", False)):
        checkout.write(name, "here")
        loaded = replace(run, loaded_code=LoadedCode({name: "0123456789abcdef"}))
        assert (not changes(loaded, FUNCTION, checkout.root)) == fits


def test_a_functions_code_is_not_called_weights():
    function = Provenance("python", "mine:hear", "aa", options={"files": [], "seed": 0})
    assert function.changes_to(replace(function, weights="bb")) == ["code and files aa -> bb"]
    checkpoint = Provenance("qwen", "Qwen/Qwen3-ASR-0.6B", "aa", options={"seed": 0})
    assert checkpoint.changes_to(replace(checkpoint, weights="bb")) == ["weights aa -> bb"]


def test_a_renamed_file_of_transcripts_is_the_same_model_and_another_server_is_not():
    file, server = Provenance("file", "a.jsonl"), Provenance("openai", "http://a/v1", options={"seed": 0})
    assert file.same_weights(replace(file, source="b.jsonl"))
    assert server.same_weights(server)
    assert not server.same_weights(replace(server, source="http://b/v1"))
    assert not file.same_weights(server)
    assert not file.same_weights(replace(server, weights="v1"))


def test_a_refused_run_gives_the_cause_without_the_other_machines_hint(quick):
    quick.from_files({"a": "yes"})
    shutil.copytree(quick.root / ".asrsnap/runs", quick.root / "artifact")
    quick.say({"a": "no"})
    output = quick("asrsnap accept --from artifact", status=2)
    assert "main.jsonl, or a file that it reads, was edited." in output
    assert "dvc repro" not in output
