"""`asrsnap errors`: choosing the transcripts whose mistakes are counted."""

from collections.abc import Sequence

from asrsnap.errors import AsrsnapError
from asrsnap.gate.state import load_state
from asrsnap.judge.mistakes import find_mistakes
from asrsnap.judge.mistakes_by_clip import scored_clips
from asrsnap.judge.results import Comparison, ModelResult
from asrsnap.project import Project
from asrsnap.records.mistakes import Mistakes, Origin
from asrsnap.run.freshness import REFRESH


def project_mistakes(project: Project, models: Sequence[str] = (), slices: Sequence[str] = ()) -> Mistakes:
    """From each model's run if that is fresh and whole, and otherwise from its snapshots."""
    project.require_clips()
    style = project.settings.normalizer.style
    results = {name: load_state(project, name, slices).result for name in project.model_names(models)}
    origins = {name: Origin.SNAPSHOTS if result.problems else Origin.RUN for name, result in results.items()}
    clips = {
        name: scored_clips(result, style, from_old_side=origins[name] == Origin.SNAPSHOTS)
        for name, result in results.items()
    }
    if not any(clips.values()):
        raise AsrsnapError(_why_nothing(next(iter(results.values()))))
    return find_mistakes(clips, origins)


def new_side_mistakes(project: Project, comparison: Comparison) -> Mistakes:
    """For the HTML report: the mistakes of each model on the new side of a comparison."""
    style = project.settings.normalizer.style
    clips = {name: scored_clips(model, style) for name, model in comparison.models.items()}
    return find_mistakes(clips, origins={})


def _why_nothing(model: ModelResult) -> str:
    if not any(result.clip.text for result in model.clips.values()):
        return "No clip has a reference, so nothing can be called an error. Fill in the `text` column of clips.csv."
    return f"{model.name} has neither a fresh run nor snapshots of these clips. {REFRESH}"
