from simulated import set_weights, simulate, take_requests


def tagged(project):
    return [clip for clip, row in project.rows().items() if "smoke" in row.get("tags", "")]


def test_pick_tags_once_and_keeps_what_was_tagged(quick, monkeypatch):
    simulate(quick, monkeypatch)
    take_requests()
    assert "3 of 8 clips are tagged smoke" in quick("asrsnap pick 3")
    first = tagged(quick)
    assert {"c1", "c8"} < set(first) and not take_requests()
    assert "3 had the tag already" in quick("asrsnap pick 2")
    assert tagged(quick) == first
    assert "Not covered by 1 clip" in quick("asrsnap pick 1 --afresh")
    assert len(tagged(quick)) == 1


def test_the_smoke_slice_gets_a_verdict_by_log_probs(quick, monkeypatch):
    simulate(quick, monkeypatch)("asrsnap stability --record")
    quick("asrsnap pick 5")
    set_weights(quick, doubt=0.5)
    quick("asrsnap run --slice smoke")
    output = quick("pytest --asrsnap-slice=smoke", 1)
    assert "this is not the model that you accepted" in output and "only 5 of 8 clips" in output


def test_fail_fast_stops_at_a_failing_clip_and_keeps_what_was_done(quick, monkeypatch):
    simulate(quick, monkeypatch, count=20)
    set_weights(quick, broken=list(quick.rows()))
    take_requests()
    output = quick("asrsnap run --fail-fast", 1)
    assert "a short clip was right and now is not" in output and "certain to fail" in output
    done = len(take_requests())
    assert done <= 2
    quick("pytest", 1)
    quick("asrsnap run")
    assert len(take_requests()) == 20 - done
    assert "The gate fails" in quick("asrsnap run --fail-fast", 1)


def test_fail_fast_stops_once_a_sets_allowance_is_spent(quick, monkeypatch):
    simulate(quick, monkeypatch, count=20)("asrsnap stability --record")
    set_weights(quick, doubt=0.5)
    take_requests()
    assert "this is not the model that you accepted" in quick("asrsnap run --fail-fast", 1)
    assert len(take_requests()) <= 3


def test_fail_fast_never_stops_early_to_pass(quick, monkeypatch):
    simulate(quick, monkeypatch)("asrsnap stability --record")
    set_weights(quick, doubt=0.001)
    assert "8 transcribed" in quick("asrsnap run --fail-fast")
    quick("pytest")


def test_diff_takes_a_preset(quick):
    quick.from_files({"a": "open the door", "b": "close the door"}).runs(
        {"a": "open the drawer", "b": "close the door"}
    )
    assert quick.diff()["models"]["main"]["verdict"] == "fail"
    assert quick.diff("--preset", "no-worse")["models"]["main"]["verdict"] == "unproven"
    assert quick.diff("snapshots:main", "run:main", "--preset", "no-worse")["models"]["main"]["verdict"] == "unproven"
    assert "would decide it" in quick("asrsnap diff --preset no-worse --exit-code", 1)
