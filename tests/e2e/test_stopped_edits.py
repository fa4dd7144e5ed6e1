"""add, rename and remove, stopped at each of their writes by Ctrl-C, a full disk or a kill."""

from contextlib import chdir

import pytest

from asrsnap.commands import corpus_edits
from asrsnap.commands.add.command import ImportOptions, import_clips
from asrsnap.commands.rename import remove, rename
from projects import write_tone
from sounds import lay_out
from stopping import Stop, check_all_or_nothing, contents

pytestmark = pytest.mark.parametrize("stop", Stop)


@pytest.fixture
def tracked(quick, monkeypatch):
    """A project with an accepted clip. A stand-in for `dvc add` writes in this process, so it can be stopped too."""

    def dvc(root, *_):
        (root / "corpus.dvc").write_text(str(sorted(contents(root / "corpus"))))

    monkeypatch.setattr(corpus_edits, "dvc", dvc)
    write_tone(quick.root / "corpus/x/old.wav")
    quick.clips([{"id": "old", "audio": "x/old.wav", "text": "yes"}, {"id": "other", "text": "no"}])
    quick.say({"old": "yes", "other": "no"})
    quick.accept().params(tolerance={"clips": {"old": {"excuse": "noisy"}}})
    quick.write("corpus.dvc", "[]")
    return quick.root


def test_add(tracked, tmp_path, stop):
    source = lay_out(tmp_path / "data", {"a.wav": None, "x/b.wav": None, "a.txt": "Hi"})
    check_all_or_nothing(tracked, lambda: import_clips(tracked, source, ImportOptions()), stop)


def in_folder(root, command, *arguments):
    with chdir(root):
        command.callback(*arguments)


def test_rename(tracked, stop):
    check_all_or_nothing(tracked, lambda: in_folder(tracked, rename, "old", "ward/new"), stop)


def test_remove(tracked, stop):
    check_all_or_nothing(tracked, lambda: in_folder(tracked, remove, ["old"]), stop)
