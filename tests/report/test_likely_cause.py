"""The likely cause names the file, option or library that changed."""

import json
from dataclasses import replace

import pytest

from asrsnap.records.provenance import Provenance

FILES = {"model.py": "11", "words.json": "22"}
OLD = Provenance("python", "model:hear", "aa", options={"files": ["words.json"], "variables": ["BEAM"]}, files=FILES)


@pytest.mark.parametrize(
    ("new", "told"),
    [
        ({"weights": "bb", "files": FILES | {"words.json": "33"}}, ["words.json changed"]),
        ({"weights": "bb", "files": {"model.py": "11", "lm.bin": "44"}}, ["lm.bin is new", "words.json is gone"]),
        ({"weights": "bb"}, ["the variable BEAM changed"]),
        ({"weights": "aa@v2"}, ["revision null -> v2"]),
        ({"weights": "bb", "files": {}}, ["code and files aa -> bb"]),
        ({"libraries": {"numpy": "2.1"}, "device": "cuda"}, ["device null -> cuda", "numpy (not set) -> 2.1"]),
        ({"options": OLD.options | {"__beam": 2}}, ["__beam (not set) -> 2"]),
        ({"files": {}}, []),
    ],
)
def test_a_change_is_named_as_closely_as_the_two_records_allow(new, told):
    assert OLD.changes_to(replace(OLD, **new)) == told


def test_only_a_free_text_may_be_private():
    old = Provenance("python", "model:hear", options={"context": "Ann", "dtype": "float32", "seed": 0})
    new = replace(old, options={"context": "Bob", "dtype": "bfloat16", "seed": 1})
    assert [change.subject for change in old.setup_changes(new) if change.may_be_private] == ["context"]


def test_a_red_gate_names_the_file_and_a_record_with_no_digests_still_serves(quick):
    quick.listening(["take 15 mg"]).accept()
    record = json.loads(quick.read("snapshots/main/model.json"))
    quick.write("snapshots/main/model.json", json.dumps({key: record[key] for key in record if key != "files"}))
    before = quick.snapshots()
    quick("pytest --snapshot-update")
    assert quick.snapshots() == before

    quick.write("snapshots/main/model.json", json.dumps(record))
    quick.hears(["take 50 mg"])
    quick("asrsnap run")
    assert "Likely cause: words.json changed\n" in quick("pytest", status=1)
