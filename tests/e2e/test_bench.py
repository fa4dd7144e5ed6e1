"""`asrsnap bench`, with real timed processes."""

import json


def test_bench_from_baseline_to_reports(quick_repo):
    """The baseline is edited to be impossibly fast, so nothing here hangs on the clock."""
    project = quick_repo.listening(["yes", "no"])
    project.params(bench={"repeats": 7, "seconds": 0.5, "worse_by": 1000})
    project.accept()("asrsnap bench --update", ASRSNAP_MACHINE="desk")
    project.commit()
    baseline = json.loads(project.read("snapshots/main/bench.desk.json"))
    assert {"load_time", "latency_p95", "real_time_factor", "host_memory"} < baseline["figures"].keys()
    assert len(baseline["figures"]["latency_median"]) == 7 and len(baseline["figures"]["load_time"]) == 3
    assert baseline["hardware"]["cpu"] and baseline["provenance"]["libraries"]
    impossible = baseline | {"figures": {"real_time_factor": [1e-9] * 7}}
    project.write("snapshots/main/bench.desk.json", json.dumps(impossible))
    project("pytest", ASRSNAP_MACHINE="desk")
    assert "main on desk: worse" in project("pytest -m asrsnap_bench", 1, ASRSNAP_MACHINE="desk")
    assert all("Speed of" in project(f"asrsnap diff --format {form}") for form in ("markdown", "html"))
    assert "real_time_factor" in project("asrsnap history")


def test_two_programs_in_turns(quick):
    quick.listening(["yes", "no"]).write("all.sh", """sed 's/"audio"/"text"/' "$1" """)
    models = {"main": "sh all.sh {manifest}", "other": "echo {audio}"}
    quick.params(
        {name: {"engine": "command", "source": source} for name, source in models.items()},
        bench={"repeats": 7, "seconds": 0, "worse_by": 1000},
    )
    result = json.loads(quick("asrsnap bench --against other --format json"))["models"]["main"]
    figures = {figure["name"]: figure for figure in result["figures"]}
    assert result["passed"] and figures["latency_median"]["baseline"] and figures["throughput"]["now"]


def test_a_quick_model_laps_until_its_seconds_have_passed(quick):
    """Each of the three processes warms up with one more lap."""
    quick.listening(["yes"]).params(bench={"repeats": 7, "seconds": 0})
    quick("asrsnap bench --update")
    assert len(quick.calls()) == 7 + 3
    quick.params(bench={"repeats": 7, "seconds": 3})
    quick("asrsnap bench --update", ASRSNAP_MACHINE="desk")
    assert len(quick.calls()) > 2 * (7 + 3)
    assert len(json.loads(quick.read("snapshots/main/bench.desk.json"))["figures"]["latency_median"]) == 7
