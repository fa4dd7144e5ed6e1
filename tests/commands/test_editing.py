"""Editing clips.csv loses nothing, even when someone saves it meanwhile."""

import pytest

from asrsnap.commands import corpus_edits
from asrsnap.commands.add.command import ImportOptions, import_clips
from asrsnap.errors import AsrsnapError
from sounds import lay_out
from stopping import contents


@pytest.fixture
def add(quick, tmp_path):
    quick.write("corpus.dvc", "outs: []")
    source = lay_out(tmp_path / "data", {"a.wav": None, "x/b.wav": None, "a.txt": "Hi"})
    return lambda: import_clips(quick.root, source, ImportOptions())


def saving_meanwhile(project, monkeypatch, row, during="dvc"):
    def save(*_):
        project.write("clips.csv", project.read("clips.csv") + row)

    monkeypatch.setattr(corpus_edits, during, save)


def test_an_edit_made_meanwhile_is_kept(quick, add, monkeypatch):
    saving_meanwhile(quick, monkeypatch, "mine,,typed meanwhile\n")
    add()
    assert {clip: row["text"] for clip, row in quick.rows().items()} == {
        "mine": "typed meanwhile",
        "a": "Hi",
        "x/b": "",
    }


def test_an_edit_that_takes_a_new_clips_id_wins(quick, add, monkeypatch):
    saving_meanwhile(quick, monkeypatch, "a,,typed meanwhile\n", during="_refuse_collisions")
    with pytest.raises(AsrsnapError, match='id "a" is used twice'):
        add()
    assert list(quick.rows()) == ["a"]
    assert not contents(quick.root / "corpus")
