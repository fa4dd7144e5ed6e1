import errno
import os
import signal
import stat
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from asrsnap.errors import AsrsnapError
from asrsnap.files import JOURNAL_FOLDER, write_text
from asrsnap.project import find_project
from asrsnap.signals import Stopped, uninterrupted
from asrsnap.transactions import transaction
from stopping import Killed, Stop, Watcher, check_all_or_nothing, contents


@pytest.fixture
def root(tmp_path):
    for name in ("clips.csv", "corpus.dvc", "corpus/old/a.wav", "snapshots/main/a.snap"):
        path = tmp_path / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    (tmp_path / "new.wav").write_text("new audio")
    return tmp_path / "project"


def change(root):
    with transaction(root) as files:
        files.write(root / "corpus/new/deep/b.wav", root.parent / "new.wav")
        files.move(root / "corpus/old/a.wav", root / "corpus/new/a.wav")
        files.delete(root / "snapshots/main/a.snap")
        files.write(root / "snapshots/main/a.snap", b"snapshots/main/a.snap")
        files.finish_with(lambda: (root / "corpus.dvc").write_text("by another program"), writes=root / "corpus.dvc")
        files.write(root / "clips.csv", b"rows")


def abandon(root):
    """Leave a transaction as a kill would, after its last step."""
    with suppress(Killed), Watcher(root) as watcher, transaction(root) as files:
        files.write(root / "clips.csv", b"rows")
        files.write(root / "snapshots/main/b.snap", b"b")
        files.delete(root / "snapshots/main/a.snap")
        watcher.stop, watcher.at = Stop.KILL, 0


def test_every_kind_of_change(root):
    change(root)
    assert {name: data for name, data in contents(root).items() if data} == {
        "clips.csv": b"rows",
        "corpus.dvc": b"by another program",
        "corpus/new/a.wav": b"corpus/old/a.wav",
        "corpus/new/deep/b.wav": b"new audio",
        "snapshots/main/a.snap": b"snapshots/main/a.snap",
    }
    assert not (root / "corpus/old").exists()


@pytest.mark.parametrize("stop", Stop)
def test_stopped_at_any_write_it_is_all_or_nothing(root, stop):
    check_all_or_nothing(root, lambda: change(root), stop, most=None if stop == Stop.KILL else 8)


def test_with_the_corpus_on_another_disk(root, monkeypatch):
    replace = Path.replace

    def within_one_disk(source, target):
        if ("corpus" in source.parts) != ("corpus" in target.parts):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return replace(source, target)

    def swap_audio():
        with transaction(root) as files:
            files.delete(root / "corpus/old/a.wav")
            files.write(root / "corpus/b.wav", root.parent / "new.wav")

    monkeypatch.setattr(Path, "replace", within_one_disk)
    check_all_or_nothing(root, swap_audio, Stop.KILL)


def test_the_undoing_may_be_killed_too(root):
    before = contents(root)
    for at in range(12):
        abandon(root)
        with suppress(Killed), Watcher(root, Stop.KILL, at):
            find_project(root)
        find_project(root)
        assert contents(root) == before


def test_a_file_edited_after_the_kill_is_kept_and_named(root, capsys):
    before = contents(root)
    abandon(root)
    (root / "clips.csv").write_text("typed since")
    find_project(root)
    assert contents(root) == before | {"clips.csv": b"typed since"}
    assert "stay as they are:\n  clips.csv" in capsys.readouterr().err


def test_another_command_leaves_a_live_transaction_alone(root):
    with transaction(root) as files:
        files.write(root / "clips.csv", b"rows")
        find_project(root)
    assert (root / "clips.csv").read_text() == "rows"


def test_a_move_never_replaces_a_file(root):
    before = contents(root)
    with pytest.raises(AsrsnapError, match=r"corpus\.dvc: .* already\. Nothing was"), transaction(root) as files:
        files.write(root / "clips.csv", b"rows")
        files.move(root / "clips.csv", root / "corpus.dvc")
    assert contents(root) == before


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGHUP")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_undoes_it(root, name):
    before, number = contents(root), signal.Signals[name]
    earlier = signal.signal(number, signal.SIG_DFL)
    with pytest.raises(Stopped, match=name), transaction(root) as files:
        files.write(root / "clips.csv", b"rows")
        signal.raise_signal(number)
    assert contents(root) == before
    assert signal.signal(number, earlier) == signal.SIG_DFL


def test_a_second_signal_waits_for_the_cleaning_up():
    steps = []
    earlier = signal.signal(signal.SIGINT, lambda *_: steps.append("signal"))
    with uninterrupted():
        signal.raise_signal(signal.SIGINT)
        steps.append("cleaned up")
    signal.signal(signal.SIGINT, earlier)
    assert steps == ["cleaned up", "signal"]


def in_a_transaction(path, text):
    with transaction(path.parent) as files:
        files.write(path, text.encode())


either_writer = pytest.mark.parametrize("write", [write_text, in_a_transaction])
on_posix = pytest.mark.skipif(os.name == "nt", reason="it needs links and modes")
PRIVATE = 0o600


@on_posix
@either_writer
def test_an_edit_keeps_a_files_link_and_mode(root, write):
    shared = (root / "clips.csv").rename(root.parent / "shared.csv")
    shared.chmod(PRIVATE)
    (root / "clips.csv").symlink_to("../shared.csv")
    write(root / "clips.csv", "rows")
    assert (root / "clips.csv").is_symlink()
    assert shared.read_text() == "rows"
    assert stat.S_IMODE(shared.stat().st_mode) == PRIVATE


@on_posix
def test_an_edit_through_a_link_is_undone_through_it(root):
    shared = (root / "clips.csv").rename(root.parent / "shared.csv")
    (root / "clips.csv").symlink_to(shared)
    abandon(root)
    find_project(root)
    assert (root / "clips.csv").is_symlink()
    assert shared.read_text() == "clips.csv"


@on_posix
@either_writer
def test_the_bytes_are_synced_before_the_rename_and_the_folder_after_it(root, write, monkeypatch):
    path, synced = root / "clips.csv", {}
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.update({os.fstat(descriptor).st_ino: path.read_text()}))
    write(path, "rows")
    assert synced[path.stat().st_ino] == "clips.csv"
    assert synced[root.stat().st_ino] == "rows"


@pytest.mark.parametrize("name", ["corpus.dvc", "clips.csv"])
def test_a_kill_in_the_last_step_keeps_every_change_once_a_file_is_edited(root, name):
    with suppress(Killed), Watcher(root) as watcher, transaction(root) as files:
        files.write(root / "clips.csv", b"rows")
        files.write(root / "corpus/b.wav", b"audio")
        files.finish_with(lambda: vars(watcher).update(stop=Stop.KILL, at=0), writes=root / "corpus.dvc")
    (root / name).write_text("typed since")
    find_project(root)
    assert (root / name).read_text() == "typed since"
    assert (root / "corpus/b.wav").exists()


def test_a_file_deleted_after_a_kill_in_the_last_step_does_not_stop_the_undoing(root):
    before = contents(root)
    with suppress(Killed), Watcher(root) as watcher, transaction(root) as files:
        files.write(root / "corpus/b.wav", b"audio")
        files.delete(root / "corpus/old/a.wav")
        files.finish_with(lambda: vars(watcher).update(stop=Stop.KILL, at=0), writes=root / "corpus.dvc")
    (root / "corpus/b.wav").unlink()
    find_project(root)
    assert contents(root) == before


def test_garbage_in_the_journal_does_not_stop_the_undoing(root):
    before = contents(root)
    abandon(root)
    with (root / JOURNAL_FOLDER / "steps.jsonl").open("ab") as log:
        log.write(b"\0\xff\n")
    find_project(root)
    assert contents(root) == before


def test_waiting_for_the_lock_says_so(root, capsys):
    second = threading.Thread(target=in_a_transaction, args=(root / "clips.csv", "rows"))
    with transaction(root):
        second.start()
        second.join(timeout=1)
    second.join()
    assert "waiting for it" in capsys.readouterr().err
