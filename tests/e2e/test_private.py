"""A private project with real git and DVC: no speech leaks, nothing stale is judged, and no work is lost."""

import json
import shutil
import sys

import pytest

from asrsnap.settings import parse_yaml
from http_server import Answer, ok, scripted_server
from projects import LONG, QuickProject
from simulated import simulate

SAID = {f"zebra-{number}": f"{LONG} to quillfeather with fifty crates" for number in range(1, 5)}
SECRETS = ("zebra", "quillfeather", "fifty", "fifteen", "sailor", "yolanda")  # of ids, speech, keywords and labels
FLOOR = "snapshots/main/noise-floor.jsonl"


def misheard(*numbers, word="fifteen"):
    return SAID | {f"zebra-{number}": SAID[f"zebra-{number}"].replace("fifty", word) for number in numbers}


def leaks(text):
    return [word for word in SECRETS if word in text.lower()]


def write_clips(project, texts):
    labels = {"language": "en", "keywords": "quillfeather", "speaker": "Yolanda"}
    project.clips([{"id": clip, "text": text, **labels} for clip, text in texts.items()])


def hear(project, texts):
    project.say(texts, "../main")
    return project.accept()


def new_project(folder, *options):
    project = QuickProject(folder / "project")
    project.root.mkdir()
    project("git init -q -b trunk")
    project(["asrsnap", "init", "--engine", "file", "--source", "../main.jsonl", *options])
    project("dvc remote add --default store ../store")
    write_clips(project, SAID)
    hear(project, SAID).commit()
    return project


@pytest.fixture(scope="module")
def pushed(tmp_path_factory):
    """Two commits, of which the second accepts a changed number."""
    project = new_project(tmp_path_factory.mktemp("private"), "--private", "--ci", "github")
    project("dvc push")
    hear(project, misheard(1)).commit()
    project("dvc push")
    return project.root.parent


@pytest.fixture
def private(pushed, tmp_path):
    return QuickProject(shutil.copytree(pushed, tmp_path / "copy") / "project")


@pytest.fixture
def clone(private):
    private("git clone -q . ../clone")
    return QuickProject(private.root.parent / "clone")


def test_git_holds_no_speech_id_or_label(private):
    assert leaks(private("git log --patch --all")) == []


def test_a_clone_is_told_to_pull_and_then_reads_the_history(clone):
    for command in ("pytest", "pytest --snapshot-update", "asrsnap run", "asrsnap diff HEAD~1"):
        assert "Run `dvc pull`" in clone(command, status=2)
    clone("asrsnap init")
    assert clone("git status --porcelain --ignored=no") == ""
    clone("dvc pull")
    clips = clone.diff("HEAD~1")["models"]["main"]["clips"]
    assert [name for name, clip in clips.items() if not clip["passed"]] == ["zebra-1"]
    assert leaks(clone("asrsnap diff HEAD~1 --format markdown")) == []
    series, *_ = json.loads(clone("asrsnap history --format json"))["series"]
    assert [commit["value"] > 0 for commit in series["commits"]] == [False, True]


def test_a_commit_that_was_never_pushed_is_an_error(private, clone):
    shutil.rmtree(private.root.parent / "store")
    assert "dvc push" in clone("asrsnap diff HEAD~1 HEAD", status=2)


def test_snapshots_of_another_commit_are_never_judged_or_recorded(private):
    private.write("snapshots/.DS_Store", "not ours")
    private("pytest")
    private("git checkout -q HEAD~1")
    for command in ("pytest", "pytest --snapshot-update", "asrsnap rename zebra-1 other"):
        assert "snapshots is not what snapshots.dvc describes" in private(command, status=2)
    private("dvc repro", status=255)
    assert private("git status --porcelain -- *.dvc") == ""
    (private.root / "snapshots.dvc").unlink()
    assert "snapshots.dvc is missing" in private("pytest", status=2)


def test_an_edit_of_clips_csv_is_recorded_unless_it_would_drop_a_colleagues_work(private):
    private("git switch -q -c other")
    write_clips(private, SAID | {"zebra-2": "a colleague's reference"})
    private("dvc repro")
    assert "clips.csv.dvc" in private("git status --porcelain")
    private.commit()
    private("git switch -q trunk")
    assert "clips.csv is not what" in private("asrsnap run", status=2)
    private("dvc checkout")
    private("asrsnap run")
    private("git merge -q other")
    write_clips(private, SAID | {"zebra-3": "an edit of the old file"})
    assert "clips.csv is not what" in private("asrsnap run", status=2)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_an_update_does_not_write_through_a_link_into_dvcs_cache(private):
    private("dvc config --local cache.type symlink")
    private("dvc checkout --relink")
    shutil.rmtree(private.root.parent / "store")
    hear(private, misheard(1, 2))
    private("asrsnap remove zebra-4")
    clips = private.diff("HEAD")["models"]["main"]["clips"]
    assert sorted(name for name, clip in clips.items() if not clip["passed"]) == ["zebra-2", "zebra-4"]


@pytest.mark.parametrize("same_clip", [False, True], ids=["different clips", "the same clip"])
def test_two_branches_that_each_accept_a_clip_and_edit_a_row(private, same_clip):
    private("git switch -q -c other")
    write_clips(private, SAID | {"zebra-1": misheard(1)["zebra-1"]})
    hear(private, misheard(1, 2)).commit()
    private("git switch -q trunk")
    private("dvc checkout")
    write_clips(private, {clip: text for clip, text in SAID.items() if clip != "zebra-4"})
    hear(private, misheard(2, word="sixty") if same_clip else misheard(1, 3)).commit()
    private("git merge other", status=1)
    assert "Run `asrsnap settle`" in private("pytest", status=2)
    private.say(misheard(1, 2, 3), "../main")
    if same_clip:
        assert "snapshots/main/zebra-2.snap" in private("asrsnap settle", status=2)
        assert "UU snapshots.dvc" in private("git status --porcelain")
        private("pytest --snapshot-update")
    private("asrsnap settle --no-repro" if same_clip else "asrsnap settle")
    private("git commit --no-edit")
    private("pytest")
    assert sorted(private.rows()) == ["zebra-1", "zebra-2", "zebra-3"]
    assert "fifteen" in private.rows()["zebra-1"]["text"]
    assert leaks(private("git log --patch --all")) == []


def test_of_two_recorded_noise_floors_this_branchs_is_kept(private, monkeypatch):
    simulate(private, monkeypatch, count=3).commit()
    floors = {}
    for branch, removed in {"theirs": "c1", "ours": "c2"}.items():
        private(f"git switch -q -c {branch} trunk")
        private("dvc checkout clips.csv.dvc snapshots.dvc")
        private(f"asrsnap remove {removed}")
        private("asrsnap stability main --record")
        floors[branch] = private.read(FLOOR)
        private.commit()
    assert floors["ours"] != floors["theirs"]
    private("git merge theirs", status=1)
    assert f"Settled {FLOOR} as this branch has it" in private("asrsnap settle --no-repro")
    private("git commit --no-edit")
    assert private.read(FLOOR) == floors["ours"]
    assert private("dvc status snapshots.dvc --json").strip() == "{}"


@pytest.mark.skipif(sys.platform == "win32", reason="the workflow's steps are for bash")
def test_the_workflow_prints_and_keeps_no_speech(clone, tmp_path):
    clone.say({clip: text.replace("quillfeather", "bill") for clip, text in misheard(2).items()}, "../main")
    workflow = clone.read(".github/workflows/asrsnap.yml")
    [job] = parse_yaml(workflow, "")["jobs"].values()
    assert [step for step in job["steps"] if "upload" in str(step) or ".asrsnap" in str(step)] == []
    scripts = {step.get("name", "").partition(" ")[0]: step.get("run") for step in job["steps"]}
    variables = {"CI": "true", "SMOKE": "true", "BASE": "", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    log = ""
    for name, status in {"Pull": 0, "Transcribe": 0, "Gate": 1, "Report": 0}.items():
        log += clone(["bash", "-eo", "pipefail", "-c", scripts[name]], status, **variables)
    assert "4 clips: 4 read" in log
    assert "keyword" in log
    assert leaks(log + (tmp_path / "summary").read_text("utf-8") + clone.read(".asrsnap/report.html")) == []


def test_no_command_or_error_prints_speech_in_ci(private):
    private.say(misheard(2, 3), "../main")
    private("asrsnap run")
    log = private("pytest -vv -rA --junitxml=../junit.xml", status=1, CI="true")
    log += (private.root.parent / "junit.xml").read_text("utf-8")
    for command in ("diff --all", "diff HEAD~1 --format json", "errors", "slices", "history --clip zebra-1"):
        log += private(f"asrsnap {command}", CI="true")
    log += private("pytest --snapshot-update", CI="true")
    private.say({"zebra-1": "only one"}, "../main")
    log += private("asrsnap run", status=2, CI="true") + private("pytest -rA", status=2, CI="true")
    private.write("clips.csv", "id,text,start\nzebra-1,,quillfeather\n")
    log += private("asrsnap run", status=2, CI="true") + private("pytest", status=2, CI="true")
    assert leaks(log) == []
    assert "quillfeather" in private("asrsnap run", status=2, CI="false")


def test_what_a_model_prints_stays_out_of_the_log(project):
    project.write("snapshots.dvc", "outs:\n- md5: d751713988987e9331980363e24189ce.dir\n  path: snapshots\n")
    project.listening(["quillfeather"])
    project.write(
        "model.py", "import os\n\ndef hear(samples):\n    os.write(2, b'quillfeather')\n    raise KeyError('fifty')\n"
    )
    assert leaks(project("asrsnap run", status=2, CI="true")) == []
    assert "fifty" in project.read(".asrsnap/ci.log")


def test_bench_shows_its_figures_in_ci(private):
    private.listening(["quillfeather"])
    private.params(bench={"repeats": 7, "seconds": 0, "worse_by": 1000})
    log = private("asrsnap bench --against main", CI="true")
    assert "latency_median" in log
    assert leaks(log) == []


def test_bench_leaves_failed_requests_out_of_the_log_in_ci(private):
    private.listening(["quillfeather", "fifty"])
    with scripted_server() as server:
        model = {"engine": "openai", "source": server.url, "options": {"concurrency": 1}}
        private.params({"main": model}, bench={"repeats": 7})
        server.answers = [ok({"text": "quillfeather"}), Answer(status=503, body="busy with fifty")] * 400
        at_a_desk = private("asrsnap bench --update", CI="false", ASRSNAP_MACHINE="desk")
        in_ci = private("asrsnap bench --update", CI="true", ASRSNAP_MACHINE="runner")
    assert "of HTTP 503" in at_a_desk
    assert "success_rate" in in_ci
    assert "HTTP 503" not in in_ci
    assert leaks(in_ci) == []


def test_a_project_moves_over_once_nothing_would_leak(tmp_path):
    project = new_project(tmp_path, "--ci", "github")
    assert "uploads or caches transcripts" in project("asrsnap init --private", status=2)
    shutil.rmtree(project.root / ".github")
    project.write("Jenkinsfile", "archiveArtifacts '.asrsnap/runs/*'")
    assert "Jenkinsfile uploads" in project("asrsnap init --private", status=2)
    (project.root / "Jenkinsfile").unlink()
    project("dvc remote add embedded remote")
    assert "remote embedded is in the git repository" in project("asrsnap init --private", status=2)
    project("dvc remote remove embedded")
    assert "history still holds the old text" in project("asrsnap init --private")
    project.say(misheard(1))
    project.params({"main": {"engine": "file", "source": "main.jsonl"}})
    project("asrsnap run")
    assert "main.jsonl" in project("pytest --snapshot-update").partition("a commit would take")[2]
    project("dvc add main.jsonl")
    project.commit()
    assert project(["git", "grep", "-il", *(f"-e{word}" for word in SECRETS)], status=1) == ""
    clips = project.diff("HEAD~1", "HEAD")["models"]["main"]["clips"]
    assert [name for name, clip in clips.items() if not clip["passed"]] == ["zebra-1"]


def test_a_row_that_was_just_added_may_be_edited(private, tmp_path):
    private("asrsnap run")
    private("asrsnap rename zebra-1 zebra-9")
    private.write("clips.csv", private.read("clips.csv").replace("zebra-9,after", "zebra-9,before"))
    private("asrsnap slices")
    assert private("dvc status clips.csv.dvc --json").strip() == "{}"


def test_an_error_about_a_tolerance_names_no_label_in_ci(private):
    private.params({"main": {"engine": "file", "source": "../main.jsonl"}}, tolerance={"slices": {"site=x": {}}})
    assert leaks(private("pytest", status=2, CI="true") + private("asrsnap diff", status=2, CI="true")) == []


def test_advice_pushes_only_the_projects_own_files(private):
    private.say(misheard(2), "../main")
    private("asrsnap run")
    assert "`dvc push corpus.dvc clips.csv.dvc snapshots.dvc`" in private("asrsnap accept")


def test_a_report_or_an_import_that_git_would_take_is_named(private):
    private.write("names.txt", "zebra-5 quillfeather\n")
    assert "dvc add`:\n  names.txt" in private("asrsnap add --text names.txt")
    assert "dvc add`:\n  report.json" in private("asrsnap diff HEAD~1 HEAD --format json --output report.json")
    assert "a commit would take" not in private("asrsnap diff HEAD~1 HEAD --output .asrsnap/report.txt")


def test_a_reference_that_both_branches_edited_is_resolved_by_hand(private):
    private("git switch -q -c other")
    write_clips(private, SAID | {"zebra-1": "theirs"})
    private("asrsnap slices")
    private.commit()
    private("git switch -q trunk")
    private("dvc checkout")
    private("asrsnap slices")
    write_clips(private, SAID | {"zebra-1": "ours"})
    private("asrsnap slices")
    private.commit()
    private("git merge other", status=1)
    assert "run `asrsnap settle` again" in private("asrsnap settle", status=2)
    assert "<<<<<<< ours" in private.read("clips.csv")
    write_clips(private, SAID | {"zebra-1": "agreed"})
    private("asrsnap settle --no-repro")
    private("git commit --no-edit")
    assert private.rows()["zebra-1"]["text"] == "agreed"
    assert private("dvc status clips.csv.dvc --json").strip() == "{}"
