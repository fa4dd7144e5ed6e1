"""From measurements to baselines and reports. The measurements are given, so nothing here hangs on the clock."""

import json

import pytest

from asrsnap.bench import baselines, timing
from asrsnap.bench.verdict import workload
from asrsnap.project import Project
from projects import write_tone

DESK = {"ASRSNAP_MACHINE": "desk"}


@pytest.fixture
def seconds(monkeypatch):
    """Each model's latency and the yardstick's time, which a test may change."""
    latencies = {"main": 1.0, "other": 1.0, "yardstick": 1.0}

    def measure(project, engines, clips):
        repeats = [[latencies[engine.name] + lap / 1000 for lap in range(7)] for engine in engines]
        yardstick = [latencies["yardstick"]] * 7
        return [timing.Measurements({"latency_median": values}, yardstick=yardstick) for values in repeats]

    monkeypatch.setattr(timing, "measure", measure)
    monkeypatch.setattr(baselines, "_processor", lambda: "Abacus")
    return latencies


@pytest.fixture
def timed(quick, seconds):
    quick.listening(["yes", "no"])
    assert "main on desk: accepted as the baseline" in quick("asrsnap bench --update", **DESK)
    return quick


def test_a_slower_model_fails_against_its_baseline(timed, seconds):
    timed("asrsnap bench", **DESK)
    seconds["main"] = 1.3
    assert "over the 10% allowed" in timed("asrsnap bench", status=1, **DESK)
    assert "main on desk: worse" in timed("pytest -m asrsnap_bench", status=1, **DESK)


def test_diff_tells_of_a_slower_model_and_exits_as_plain_pytest_does(timed, seconds):
    timed.accept()
    seconds["main"] = 1.3
    timed("asrsnap bench", status=1, **DESK)
    assert timed("asrsnap diff --exit-code").startswith("The gate passes, but speed or memory is worse")


def test_on_a_machine_that_has_changed_the_verdict_is_unproven_everywhere(timed, seconds):
    seconds["yardstick"] = 0.75
    timed.accept()
    outputs = [timed(command, status=1, **DESK) for command in ("asrsnap bench", "pytest -m asrsnap_bench")]
    outputs += [timed(f"asrsnap diff --format {form}") for form in ("markdown", "html", "json")]
    for output in outputs:
        assert "unproven" in output
        assert "asrsnap bench --against REV" in output
    assert "accepted as the baseline" in timed("asrsnap bench --update", **DESK)


def test_a_baseline_from_before_the_yardstick_opens_and_says_how_to_renew_it(timed):
    baseline = json.loads(timed.read("snapshots/main/bench.desk.json"))
    del baseline["yardstick"]
    timed.write("snapshots/main/bench.desk.json", json.dumps(baseline))
    output = timed("asrsnap bench", status=1, **DESK)
    assert "main on desk: unproven" in output
    assert "asrsnap bench --update" in output


def test_a_baseline_speaks_only_for_its_machine_and_its_audio(timed):
    assert "no baseline for this kind of machine, only for desk" in timed(
        "asrsnap bench", status=2, ASRSNAP_MACHINE="laptop"
    )
    write_tone(timed.root / "corpus/c1.wav", number=5)
    assert "timed on other audio" in timed("asrsnap bench", status=2, **DESK)


def test_a_new_clip_does_not_change_what_is_timed(timed):
    timed.params(bench={"clips": 2})
    timed.clips([{"id": f"c{number}", "audio": "c1.wav"} for number in range(1, 40)])
    assert [clip.id for clip in workload(Project(timed.root), "main")] == ["c1", "c2"]


def test_no_update_overrides_a_limit(timed, seconds):
    before = timed.snapshots()
    seconds["main"] = 3.0
    timed.params(bench={"limits": {"latency_median": 2}})
    assert "past its limit of 2" in timed("asrsnap bench --update", status=1, **DESK)
    assert timed.snapshots() == before


def test_against_another_model_needs_no_baseline(quick, seconds):
    quick.listening(["yes"]).params(dict.fromkeys(["main", "other"], quick.models["main"]))
    ratio = json.loads(quick("asrsnap bench --against other --format json"))["models"]
    assert list(ratio) == ["main"]
    assert ratio["main"]["passed"]
    assert ratio["main"]["figures"][0]["baseline"]
    seconds["main"] = 1.3
    quick("asrsnap bench --against other", status=1)


def test_a_file_of_transcripts_cannot_be_timed(quick):
    quick.listening(["yes"]).params({"main": {"engine": "file", "source": "words.json"}})
    assert "main is a file of transcripts" in quick("asrsnap bench", status=2)
