from zlib import crc32

from judging import made_up_words
from simulated import set_weights, simulate, take_requests


def tagged(project):
    return [clip for clip, row in project.rows().items() if "smoke" in row.get("tags", "")]


def test_pick_tags_once_and_keeps_what_was_tagged(quick, monkeypatch):
    simulate(quick, monkeypatch)
    take_requests()
    assert "3 of 8 clips are tagged smoke" in quick("asrsnap pick 3")
    first = tagged(quick)
    assert {"c1", "c8"} < set(first)
    assert not take_requests()
    assert "3 had the tag already" in quick("asrsnap pick 2")
    assert tagged(quick) == first
    assert "Not covered by 1 clip" in quick("asrsnap pick 1 --afresh")
    assert len(tagged(quick)) == 1


def test_pick_changes_only_the_lines_that_it_tags(quick):
    quick.from_files({"a": "open the door", "b": "close the door"})
    saved = "id,text,tags\r\na,open the door,\r\nb,close the door,\r\n"
    quick.write("clips.csv", saved)
    quick("asrsnap pick 1")
    after = (quick.root / "clips.csv").read_bytes().decode()
    assert after.count("smoke") == 1
    assert after.replace("smoke", "") == saved


def test_the_smoke_slice_gets_a_verdict_by_log_probs(quick, monkeypatch):
    simulate(quick, monkeypatch)("asrsnap stability --record")
    quick("asrsnap pick 5")
    set_weights(quick, doubt=0.5)
    quick("asrsnap run --slice smoke")
    output = quick("pytest --asrsnap-slice=smoke", status=1)
    assert "this is not the model that you accepted" in output
    assert "only 5 of 8 clips" in output


def test_fail_fast_stops_once_no_scatter_could_explain_it_and_keeps_what_was_done(quick, monkeypatch):
    simulate(quick, monkeypatch, count=20)
    set_weights(quick, broken=list(quick.rows()))
    take_requests()
    output = quick("asrsnap run --fail-fast", status=1)
    assert "too many tokens changed" in output
    assert "certain to fail" in output
    done = len(take_requests())
    assert done <= 12
    quick("pytest", status=2)
    assert f"{done} of 20" in quick("asrsnap diff", status=2)
    quick("asrsnap run")
    assert len(take_requests()) == 20 - done
    assert "The gate fails" in quick("asrsnap run --fail-fast", status=1)


def test_fail_fast_stops_once_a_sets_allowance_is_spent(quick, monkeypatch):
    simulate(quick, monkeypatch, count=20)("asrsnap stability --record")
    set_weights(quick, doubt=0.5)
    take_requests()
    assert "this is not the model that you accepted" in quick("asrsnap run --fail-fast", status=1)
    assert len(take_requests()) <= 3


def test_fail_fast_takes_a_new_clip_first_and_names_the_models_that_it_did_not_run(quick, monkeypatch):
    simulate(quick, monkeypatch, count=20)
    (quick.root / "snapshots/main/c7.snap").unlink()
    quick.params(dict.fromkeys(["main", "other"], quick.models["main"]))
    take_requests()
    output = quick("asrsnap run --fail-fast --no-cache", status=1)
    assert "a new clip" in output
    assert "Not run: other." in output
    assert take_requests()[0].id == "c7"


def test_fail_fast_never_stops_early_to_pass(quick, monkeypatch):
    simulate(quick, monkeypatch)("asrsnap stability --record")
    set_weights(quick, doubt=0.001)
    assert "8 transcribed" in quick("asrsnap run --fail-fast")
    quick("pytest")


def test_fail_fast_fails_on_a_finding_that_the_finished_run_did_not_excuse(quick):
    quick.from_files({"dose": "take 15 mg", "go": "go home"}).say({"dose": "take 50 mg", "go": "go home"})
    assert "a number changed" in quick("asrsnap run --fail-fast", status=1)


def long_clips(count):
    return {f"c{number}": made_up_words(count=40, start=40 * number) for number in range(count)}


def as_texts(clips, with_two_slips=()):
    def text(clip, words):
        slipped = (10, 30) if clip in with_two_slips else ()
        return " ".join(word + "y" if place in slipped else word for place, word in enumerate(words))

    return {clip: text(clip, words) for clip, words in clips.items()}


def test_fail_fast_gives_a_shard_the_whole_sets_allowance(quick):
    clips = long_clips(count=100)
    in_first_shard = [clip for clip in clips if crc32(clip.encode()) % 4 == 0]
    quick.from_files(as_texts(clips))
    quick.say(as_texts(clips, with_two_slips=in_first_shard[:7]))
    quick("asrsnap run --fail-fast --shard 1/4")
    quick("asrsnap run")
    quick("asrsnap diff --exit-code")
    quick.say(as_texts(clips, with_two_slips=in_first_shard))
    assert "too many tokens changed" in quick("asrsnap run --fail-fast --shard 1/4", status=1)


def test_no_set_is_certain_to_fail_before_the_clips_with_alternatives_are_done(quick):
    clips = long_clips(count=40)
    in_first_shard = [clip for clip in clips if crc32(clip.encode()) % 2 == 0]
    flipping = next(clip for clip in clips if clip not in in_first_shard)
    garbled = {flipping: " ".join(word + "z" * (place % 2) for place, word in enumerate(clips[flipping]))}
    quick.from_files(as_texts(clips)).runs(as_texts(clips) | garbled)(f"asrsnap accept --also {flipping}")
    quick.params(tolerance={"error_rise": None})
    quick.say(as_texts(clips, with_two_slips=in_first_shard[:7]) | garbled)
    quick("asrsnap run --fail-fast --shard 1/2")
    quick("asrsnap run")
    quick("asrsnap diff --exit-code")


def test_diff_takes_a_preset(quick):
    quick.from_files({"a": "open the door", "b": "close the door"}).runs(
        {"a": "open the drawer", "b": "close the door"}
    )
    assert quick.diff()["models"]["main"]["verdict"] == "fail"
    assert quick.diff("--preset", "no-worse")["models"]["main"]["verdict"] == "unproven"
    assert quick.diff("snapshots:main", "run:main", "--preset", "no-worse")["models"]["main"]["verdict"] == "unproven"
    assert "would decide it" in quick("asrsnap diff --preset no-worse --exit-code", status=1)
