"""What a session's options and selection let an update write."""

from projects import DOSES


def test_only_a_whole_clean_update_deletes(quick):
    before = quick.from_files({"a": "yes", "b": "no", "gone": "yes"}).snapshots()
    quick.clips([{"id": "a", "text": "yes", "language": "en"}, {"id": "b", "text": "no", "language": "en"}])
    quick("asrsnap run")
    assert "only by a whole, clean update" in quick(["pytest", "--snapshot-update", "-k", "not b"], status=1)
    quick("pytest --snapshot-update --snapshot-no-cleanup", status=1)
    assert quick.snapshots() == before
    quick("pytest --snapshot-update")
    assert quick.changed_since(before) == ["main/gone.snap"]


def test_a_renamed_model_keeps_its_snapshots_until_the_new_name_has_a_whole_run(quick):
    before = quick.from_files({"a": "yes"}).snapshots()
    quick.params({"big": quick.models["main"]})
    quick("pytest --snapshot-update", status=2)
    quick("asrsnap run")
    quick("pytest --snapshot-update -k main", status=1)
    assert quick.snapshots() == before
    quick("pytest --snapshot-update")
    assert sorted(quick.snapshots()) == ["big/a.snap", "big/model.json"]


def test_an_interrupted_update_writes_nothing(quick):
    before = quick.from_files(DOSES).runs(dict.fromkeys(DOSES, "Take 50 mg.")).snapshots()
    quick.write("tests/test_z.py", "def test_ctrl_c():\n    raise KeyboardInterrupt\n")
    assert "no snapshot was written" in quick("pytest --snapshot-update", status=2)
    assert quick.snapshots() == before


def test_an_emptied_manifest_is_red_and_deletes_nothing(quick):
    before = quick.from_files({"a": "yes"}).snapshots()
    quick.clips([])
    assert "clips.csv has no clips" in quick("pytest --snapshot-update", status=1)
    for how in ("", "--rescore", "--from .asrsnap/runs"):
        quick(f"asrsnap accept {how}", status=2)
    assert quick.snapshots() == before


def test_a_partial_run_says_so_and_prunes_nothing(quick):
    before = quick.from_files(dict.fromkeys(["a", "b", "gone"], "yes")).snapshots()
    quick.clips(
        [{"id": clip, "text": "yes", "language": "en", "tags": tag} for clip, tag in [("a", "smoke"), ("b", "")]]
    )
    (quick.root / ".asrsnap/runs/main.jsonl").unlink()
    assert "A partial run" in quick("asrsnap run --slice smoke")
    assert "the run was partial" in quick("pytest --asrsnap-clip=main/b", status=2)
    assert "Partial: only 1 of 2" in quick("pytest --asrsnap-slice smoke --snapshot-update", status=1)
    quick("asrsnap accept")
    assert quick.snapshots() == before


def test_also_and_refresh_reach_the_update(quick):
    quick.from_files({"a": "call Jon", "b": "yes"}).runs({"a": "call John", "b": "Yes."})
    quick("pytest --snapshot-update --asrsnap-also")
    assert quick.read("snapshots/main/a.snap").endswith('also: "call John"\n')
    assert "Yes." not in quick.read("snapshots/main/b.snap")
    quick("pytest --snapshot-update --asrsnap-refresh")
    assert 'raw: "Yes."' in quick.read("snapshots/main/b.snap")
    assert "goes with --snapshot-update" in quick("pytest --asrsnap-refresh", status=4)


def test_new_only_never_touches_an_existing_snapshot(quick):
    quick.from_files({"a": "yes", "b": "no"}).runs({"a": "garbage", "b": "no"})
    (quick.root / "snapshots/main/b.snap").unlink()
    before = quick.snapshots()
    quick.record_weights("other")
    quick("pytest --snapshot-update-new-only", status=1)
    assert quick.changed_since(before) == ["main/model.json"]
    quick.write("snapshots/main/model.json", before["main/model.json"].decode())
    quick("pytest --snapshot-update-new-only", status=1)
    assert quick.changed_since(before) == ["main/b.snap"]
