"""`bench --against REV`. A model's latency is read from its own files, so nothing here hangs on the clock."""

import json

import pytest

from asrsnap.bench import baselines, timing
from stopping import contents


@pytest.fixture
def repo(quick_repo, monkeypatch):
    def measure(project, engines, clips):
        latencies = [float((engine.root / "latency").read_text()) for engine in engines]
        return [timing.Measurements({"latency_median": [one + lap / 1000 for lap in range(7)]}) for one in latencies]

    monkeypatch.setattr(timing, "measure", measure)
    monkeypatch.setattr(baselines, "_processor", lambda: "Abacus")
    quick_repo.listening(["yes"]).write("latency", "1")
    quick_repo.write(".gitignore", "words.json\n")
    quick_repo.commit()
    return quick_repo


def timed_against(repo, words, status=0):
    report, _ = json.JSONDecoder().raw_decode(repo(f"asrsnap bench --format json {words}", status))
    return {model: result["against"] for model, result in report["models"].items()}


def test_a_model_that_is_slower_than_the_revisions_fails_and_nothing_is_left_behind(repo):
    assert "no slower or larger" in repo("asrsnap bench --against HEAD")
    repo.write("latency", "1.3")
    before = contents(repo.root)
    assert "30% worse" in repo("asrsnap bench --against trunk...", status=1)
    assert contents(repo.root) == before
    assert len(repo("git worktree list").splitlines()) == 1


def test_a_name_means_the_model_unless_that_would_be_timed_against_itself(repo):
    repo("git branch main")
    repo.write("latency", "1.3")
    assert timed_against(repo, "--against main", status=1) == {"main": "main"}
    repo.params(dict.fromkeys(["main", "port"], repo.models["main"]))
    assert timed_against(repo, "--against main") == {"port": "main"}


def test_a_model_that_the_revision_lacks_is_passed_over_unless_it_is_named(repo):
    repo.params(dict.fromkeys(["main", "port"], repo.models["main"]))
    assert "port is new since HEAD" in repo("asrsnap bench --against HEAD")
    assert 'at HEAD has no model "port"' in repo("asrsnap bench port --against HEAD", status=2)


def test_what_is_neither_a_revision_nor_a_model_is_refused(repo):
    assert 'neither a git revision nor a model. Did you mean "main"?' in repo("asrsnap bench --against mian", status=2)


def test_files_that_git_lacks_are_todays_unless_the_snapshots_show_that_they_changed(repo):
    repo.accept().commit()
    assert "and with today's words.json" in repo("asrsnap bench --against HEAD")
    repo.hears(["no"])
    assert "not made with today's words.json" in repo("asrsnap bench --against HEAD", status=2)
