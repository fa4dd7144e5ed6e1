"""`asrsnap bench`, with real timed processes."""

import json
from collections import Counter

from asrsnap.bench.revision import checked_out


def test_bench_from_baseline_to_reports(quick_repo):
    """The baseline is edited to be impossibly fast, so nothing here hangs on the clock."""
    project = quick_repo.listening(["yes", "no"])
    project.params(bench={"repeats": 7, "seconds": 0.5, "worse_by": 1000})
    project.accept()("asrsnap bench --update", ASRSNAP_MACHINE="desk")
    project.commit()
    baseline = json.loads(project.read("snapshots/main/bench.desk.json"))
    assert {"load_time", "latency_p95", "real_time_factor", "host_memory"} < baseline["figures"].keys()
    assert len(baseline["figures"]["latency_median"]) == 7
    assert len(baseline["figures"]["load_time"]) == 3
    assert baseline["hardware"]["cpu"]
    assert baseline["provenance"]["libraries"]
    impossible = baseline | {"figures": {"real_time_factor": [1e-9] * 7}}
    project.write("snapshots/main/bench.desk.json", json.dumps(impossible))
    project("pytest", ASRSNAP_MACHINE="desk")
    assert "main on desk: worse" in project("pytest -m asrsnap_bench", status=1, ASRSNAP_MACHINE="desk")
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
    assert result["passed"]
    assert figures["latency_median"]["baseline"]
    assert figures["throughput"]["now"]


def test_a_revision_runs_its_own_code_even_where_that_is_installed_as_editable(quick_repo):
    project = quick_repo.listening(["yes"])
    project.params(bench={"repeats": 7, "seconds": 0, "worse_by": 1000})
    log = project.root.parent / "versions.log"
    project.write("model.py", "from speech import hear\n")
    source = "def hear(samples, **_):\n    print({!r}, file=open({!r}, 'a'))\n    return 'yes'\n"
    project.write("src/speech.py", source.format("old", str(log)))
    project.commit()
    project.write("src/speech.py", source.format("new", str(log)))
    assert "no slower or larger" in project("asrsnap bench --against HEAD", PYTHONPATH=str(project.root / "src"))
    assert Counter(log.read_text().split()) == {"old": 7 + 3, "new": 7 + 3}


def test_a_revision_gets_the_weights_that_dvc_held_then(project):
    project.write("weights/w.txt", "old")
    project.call("dvc add weights")
    project.commit()
    project.write("weights/w.txt", "new")
    project.call("dvc add weights")
    with checked_out(project.root, "HEAD", label="HEAD") as checkout:
        assert (checkout.root / "weights/w.txt").read_text() == "old"
    assert project.read("weights/w.txt") == "new"


def test_a_quick_model_laps_until_its_seconds_have_passed(quick):
    """Each of the three processes warms up with one more lap."""
    quick.listening(["yes"]).params(bench={"repeats": 7, "seconds": 0})
    quick("asrsnap bench --update")
    assert len(quick.calls()) == 7 + 3
    quick.params(bench={"repeats": 7, "seconds": 3})
    quick("asrsnap bench --update", ASRSNAP_MACHINE="desk")
    assert len(quick.calls()) > 2 * (7 + 3)
    assert len(json.loads(quick.read("snapshots/main/bench.desk.json"))["figures"]["latency_median"]) == 7
