import json
import shutil

import pytest

from simulated import set_options, set_weights, simulate, take_requests

RECORD = "asrsnap stability main --record"
FLOOR = "snapshots/main/noise-floor.jsonl"


def test_the_floor_costs_four_runs_once_and_excuses_a_touchy_word(quick, monkeypatch):
    before = simulate(quick, monkeypatch, touchy=["c1"]).snapshots()
    take_requests()
    assert "words flip in 1 clip." in quick(RECORD)
    assert len(take_requests()) == 4 * 8
    assert quick.changed_since(before) == ["main/noise-floor.jsonl"]
    recorded = quick.snapshots()
    quick(RECORD)
    assert take_requests() == []
    assert quick.changed_since(recorded) == []

    set_options(quick, gain=0.9)
    quick("asrsnap run")
    assert "Let through: a short clip was right and now is not (1 clip)" in quick("pytest")
    assert "altered too slightly to hear" in quick("asrsnap diff --all")
    (quick.root / FLOOR).unlink()
    quick("pytest", status=1)


def test_log_probs_fail_with_no_word_changed_and_an_update_makes_them_green(quick, monkeypatch, tmp_path):
    simulate(quick, monkeypatch)(RECORD)
    before = quick.snapshots()
    set_options(quick, gain=0.05)
    quick("asrsnap run")
    assert "this is not the model that you accepted" in quick("pytest", status=1)

    from_ci = shutil.move(quick.root / ".asrsnap/runs", tmp_path / "runs")
    quick(["asrsnap", "accept", "--from", from_ci])
    assert quick.changed_since(before) == ["main/model.json"]
    quick("asrsnap run")
    assert "out of date" in quick("pytest")
    quick(RECORD)
    set_options(quick)
    quick("asrsnap run")
    quick("pytest", status=1)


def test_the_floor_belongs_to_the_accepted_model(quick, monkeypatch):
    simulate(quick, monkeypatch)(RECORD)
    floor = quick.read(FLOOR)
    set_options(quick, gain=0.5)
    assert "accept it first" in quick(RECORD, status=2)
    set_weights(quick, doubt=0.5)
    set_options(quick)
    assert "accept it first" in quick(RECORD, status=2)
    quick("asrsnap run")
    assert "the noise floor is now out of date" in quick("asrsnap accept")
    assert "out of date; the defaults apply" in quick("pytest")
    assert quick.read(FLOOR) == floor


def test_the_first_accept_suggests_it_and_it_needs_snapshots_and_their_audio(quick, monkeypatch):
    simulate(quick, monkeypatch, count=2)
    shutil.copy(quick.root / "corpus/c1.wav", quick.root / "corpus/c2.wav")
    assert "c2: the audio is not the snapshot's" in quick(RECORD, status=2)
    shutil.rmtree(quick.root / "snapshots")
    assert "has no snapshots" in quick(RECORD, status=2)
    quick("asrsnap run")
    assert RECORD in quick("asrsnap accept")


def test_the_sample_is_bounded_and_has_the_smoke_clips(quick, monkeypatch):
    simulate(quick, monkeypatch)
    monkeypatch.setattr("asrsnap.commands.stability.MOST_CLIPS", 3)
    quick("asrsnap pick 2")
    quick(RECORD)
    sample = {json.loads(line)["id"] for line in quick.read(FLOOR).splitlines()[1:]}
    assert len(sample) == 3
    assert sample > {clip for clip, row in quick.rows().items() if row["tags"] == "smoke"}


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda text: text + "<<<<<<< ours\n=======\n>>>>>>> theirs\n", "merge conflict is unresolved"),
        (lambda text: text[:-20], "one of its lines is damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade asrsnap"),
    ],
)
def test_a_floor_that_cannot_be_read_is_never_passed_over(quick, monkeypatch, damage, complaint):
    simulate(quick, monkeypatch, count=2)(RECORD)
    quick.write(FLOOR, damage(quick.read(FLOOR)))
    assert complaint in quick("pytest", status=2)


def test_repeats_find_the_clips_that_flip_by_themselves(quick, monkeypatch):
    before = simulate(quick, monkeypatch, count=2, sampling=["c1"]).snapshots()
    output = quick("asrsnap stability --runs 4")
    assert "1 of 2 clips flip over 4 runs (seeds 0 to 3" in output
    assert '2x "qmbbby' in output
    assert "changed_tokens: 0.094" in output
    assert quick.snapshots() == before


@pytest.mark.parametrize("runs", ["", "--runs 4"])
def test_recording_accepts_those_flips(quick, monkeypatch, runs):
    before = simulate(quick, monkeypatch, count=2, sampling=["c1"]).snapshots()
    quick(f"{RECORD} {runs}")
    assert quick.changed_since(before) == ["main/c1.snap", "main/noise-floor.jsonl"]
    set_options(quick, seed=1)
    quick("asrsnap run")
    assert quick.record()["c1"]["text"].startswith("qmbbby")
    quick("pytest")


def test_a_file_of_transcripts_has_no_floor(quick):
    assert "audio" in quick.from_files({"a": "yes"})(RECORD, status=2)


def test_recording_a_slice_keeps_the_other_lines(quick, monkeypatch):
    simulate(quick, monkeypatch)(RECORD)
    whole = quick.read(FLOOR)
    quick("asrsnap pick 2")
    quick(f"{RECORD} --slice smoke")
    assert quick.read(FLOOR) == whole


def test_a_run_that_came_back_empty_is_not_accepted(quick, monkeypatch):
    before = simulate(quick, monkeypatch, count=2, emptied=["c1"]).snapshots()
    assert "Not recorded: 1 clip that a run ruined." in quick(RECORD)
    assert quick.changed_since(before) == ["main/noise-floor.jsonl"]


def test_a_change_that_no_fingerprint_covers_gets_no_floor(quick, monkeypatch):
    simulate(quick, monkeypatch)
    shutil.rmtree(quick.root / ".asrsnap")
    monkeypatch.setattr("simulated.reference_of", lambda clip: "other words altogether")
    assert "accept it first" in quick(RECORD, status=2)
    assert not (quick.root / FLOOR).exists()
