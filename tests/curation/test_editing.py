"""Nothing is lost when `add` is stopped, or when someone saves clips.csv meanwhile."""

import pytest

from asrsnap.curation import editing, storing
from asrsnap.curation.import_options import ImportOptions
from asrsnap.curation.importing import import_clips
from asrsnap.curation.rows import retag
from asrsnap.errors import AsrsnapError
from sounds import lay_out
from stopping import Stop, check_all_or_nothing, contents


@pytest.fixture
def add(quick, tmp_path, monkeypatch):
    """An import into a project where a stand-in for DVC lists the corpus in corpus.dvc."""

    def dvc(root, *_):
        (root / "corpus.dvc").write_text(str(sorted(contents(root / "corpus"))))
        (root / ".gitignore").write_text("/corpus\n")

    monkeypatch.setattr(storing, "dvc", dvc)
    monkeypatch.setattr(editing, "require_pulled", lambda root: [])
    quick.write("corpus.dvc", "[]")
    source = lay_out(tmp_path / "data", {"a.wav": None, "x/b.wav": None, "a.txt": "Hi"})
    return lambda: import_clips(quick.root, source, ImportOptions(), say=lambda line: None)


@pytest.mark.parametrize("stop", Stop)
def test_add_stopped_at_each_write_is_whole_or_not_at_all(quick, add, stop):
    check_all_or_nothing(quick.root, add, stop)


def saving_meanwhile(project, monkeypatch, row):
    def save(*_):
        project.write("clips.csv", project.read("clips.csv") + row)

    monkeypatch.setattr(storing, "dvc", save)


def test_an_edit_made_meanwhile_is_kept(quick, add, monkeypatch):
    saving_meanwhile(quick, monkeypatch, "mine,,typed meanwhile\n")
    add()
    assert {clip: row["text"] for clip, row in quick.rows().items()} == {
        "mine": "typed meanwhile",
        "a": "Hi",
        "x/b": "",
    }


def test_an_edit_that_takes_a_new_clips_id_wins(quick, add, monkeypatch):
    saving_meanwhile(quick, monkeypatch, "a,,typed meanwhile\n")
    with pytest.raises(AsrsnapError, match='id "a" is used twice'):
        add()
    assert list(quick.rows()) == ["a"] and not contents(quick.root / "corpus")


def test_retagging_touches_only_the_chosen_cells(quick):
    quick.write("clips.csv", "\ufeffOurs\nid\ttags\na\tx; smoke\nb\tsmoke;y\nc\t\nd\tz; smoke\n")
    retag(quick.root, "smoke", add=["a", "c"], remove=["a", "b"])
    assert quick.read("clips.csv") == "\ufeffOurs\nid\ttags\na\tx; smoke\nb\ty\nc\tsmoke\nd\tz; smoke\n"
