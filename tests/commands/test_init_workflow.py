from pathlib import Path

import pytest

from asrsnap.commands.init.contents import render_workflow
from asrsnap.errors import AsrsnapError
from asrsnap.settings import parse_yaml

ROOT = Path(__file__).parents[2]


def gate_job(folder="."):
    return parse_yaml(render_workflow('pip install "a @ b#@NAME@"', folder), "")["jobs"]["gate"]


def test_this_repository_uses_the_workflow_that_init_writes():
    install = 'pip install --constraint constraints.txt ".[transformers]" hypothesis'
    assert (ROOT / ".github/workflows/asrsnap.yml").read_text("utf-8") == render_workflow(install)


def test_caches_are_saved_before_the_gate_and_only_where_no_fork_can_read_them():
    job = gate_job()
    names = [step.get("name") for step in job["steps"]]
    saving = [
        step for step in job["steps"] if step.get("uses", "").startswith(("actions/cache@", "actions/cache/save"))
    ]
    assert len(saving) == 2
    for step in saving:
        assert names.index("Transcribe") < names.index(step["name"]) < names.index("Gate")
        assert "!cancelled() && env.SAVE_CACHES == 'true'" in step["if"]
    assert job["env"]["SAVE_CACHES"].startswith("${{ github.event_name == 'pull_request' || vars.")


def test_a_project_in_a_subfolder():
    job = gate_job("speech/asr")
    paths = {step["with"]["path"] for step in job["steps"] if "path" in step.get("with", {})}
    assert job["defaults"]["run"]["working-directory"] == "speech/asr"
    assert {path for path in paths if not path.startswith("~")} == {
        "speech/asr/.asrsnap/cache",
        "speech/asr/asrsnap-out",
    }
    assert 'pip install "a @ b#@NAME@"' in [step.get("run") for step in job["steps"]]
    with pytest.raises(AsrsnapError, match="cannot name the folder"):
        gate_job("${{ secrets }}")


@pytest.mark.parametrize("wanted_by", [{"params.yaml": "bench:\n"}, {"snapshots/main/bench.desk.json": "{}"}])
def test_speed_is_timed_against_the_base_once_the_project_asks_for_it(quick_repo, wanted_by):
    [step] = [step for step in gate_job()["steps"] if step.get("name") == "Speed"]
    script = ["bash", "-eo", "pipefail", "-c", 'asrsnap() { echo "$@"; }\n' + step["run"]]
    quick_repo("git commit -q --allow-empty -m Before")
    quick_repo.commit()
    assert quick_repo(script, BASE="HEAD") == ""
    for name, text in wanted_by.items():
        quick_repo.write(name, text)
    assert quick_repo(script, BASE="HEAD") == "bench --against HEAD...\n"
    assert quick_repo(script, BASE="HEAD~") == ""
