from pathlib import Path

import pytest

from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import load_states
from asrsnap.gate.update import everything, plan_update, write_updates
from asrsnap.project import Project
from asrsnap.records.provenance import Provenance
from projects import LONG


def test_a_slice_alone_is_judged_as_it_is_in_the_whole_suite(quick):
    ids = [f"c{n}" for n in range(200)]
    noisy = ids[:12]
    tolerance = {"slices": {"tags=noisy": {"error_rise": 0.2}}}
    quick.from_files(dict.fromkeys(ids, LONG)).params(tolerance=tolerance)
    quick.clips(
        [{"id": clip, "text": LONG, "language": "en", "tags": "noisy" if clip in noisy else ""} for clip in ids]
    )
    quick.runs(dict.fromkeys(ids, LONG) | dict.fromkeys(noisy, LONG.replace("every", "each")))
    (whole,) = load_states(Project(quick.root))
    (part,) = load_states(Project(quick.root), slices=["noisy"])
    assert part.result.sets["tags=noisy"].findings == whole.result.sets["tags=noisy"].findings
    assert whole.is_whole
    assert not part.is_whole


def test_snapshots_that_changed_since_they_were_judged_are_not_overwritten(quick):
    quick.from_files({"a": "yes"}).runs({"a": "no"})
    project = Project(quick.root)
    (state,) = load_states(project)
    path = Path(quick.root, "snapshots/main/a.snap")
    path.write_text(path.read_text().replace('raw: "yes"', 'raw: "Yes!"'))
    with pytest.raises(AsrsnapError, match="changed meanwhile"):
        write_updates(project, [plan_update(state, everything(state))])
    assert "Yes!" in path.read_text()


def test_tolerances_for_a_misspelt_slice_are_refused(quick):
    quick.from_files({"a": "yes"}).params(tolerance={"slices": {"language=eng": {"max_error_rate": 0}}})
    assert 'Did you mean "language=en"?' in quick("pytest", status=2)


def test_a_folder_that_a_model_uses_under_another_name_is_not_left_over(quick):
    before = quick.from_files({"a": "take 15 mg"}).snapshots()
    (quick.root / "snapshots/renamed").symlink_to("main", target_is_directory=True)
    quick.params({"renamed": {"engine": "file", "source": "main.jsonl"}})
    quick.accept()
    assert not quick.changed_since(before)


def test_another_model_at_the_same_server_has_other_weights():
    def served(**options):
        return Provenance("openai", "http://localhost:8000/v1", options={"seed": 0, **options})

    assert served(model="small").same_weights(served(model="small", language="en"))
    assert not served(model="small").same_weights(served(model="large"))


def test_a_log_gets_no_progress_bar(quick):
    quick.listening(["yes"])
    assert "\r" not in quick("asrsnap run")
