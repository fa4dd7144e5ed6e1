"""Whether a run still speaks for the checkout. It loads no model and uses no network."""

from collections.abc import Sequence
from dataclasses import replace

from asrsnap.corpus.tracking import corpus_hash
from asrsnap.engines.file.engine import FileEngine
from asrsnap.engines.protocol import Engine
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.differences import differences
from asrsnap.records.run import Run
from asrsnap.run.cache import Cache
from asrsnap.run.identifying import options_of, provenance_of
from asrsnap.run.inputs import audio_digest, sender
from asrsnap.wording import quoted

REFRESH = "Run `dvc repro` (or `asrsnap run`)."


def model_changes(run: Run, engine: Engine, cache: Cache) -> list[str]:
    """What about the model is no longer as it was in the run."""
    then, model = run.provenance, engine.model
    now = replace(then, engine=model.engine, source=model.source, options=options_of(engine))
    changes = differences({"revision": run.revision}, {"revision": model.revision})
    if engine.stamp(cache.digest) not in (None, run.stamp):
        changes.append(f"{model.source}, or a file that it reads, was edited")
    try:
        identity = engine.identify(cache.digest, online=False)
    except AsrsnapError as error:
        # The weights need not be on a machine that only reviews another's run.
        return then.changes_to(now) + changes or ([] if run.elsewhere else [str(error).splitlines()[0].rstrip(".")])
    # What a branch on the hub points to here says nothing about what it pointed to there.
    if not run.elsewhere or engine.project_files():
        now = replace(now, weights=identity.weights)
    if not run.elsewhere:
        here = provenance_of(engine, identity)
        now = replace(now, device=here.device, libraries=here.libraries)
    return then.changes_to(now) + changes


def clip_problems(project: Project, run: Run, engine: Engine, clips: Sequence[Clip], cache: Cache) -> dict[str, str]:
    """For each clip that the run cannot speak for, why not."""
    sent_with, corpus, problems = sender(engine, project.clips), str(project.corpus), {}
    # With no audio here, corpus.dvc vouches that the other machine heard the same.
    vouched = isinstance(engine, FileEngine) or (run.elsewhere and run.corpus == corpus_hash(project.root))
    for clip in clips:
        entry = run.entries.get(clip.id)
        if not entry:
            part = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else " and ".join(run.slices)
            why = f"the run was partial ({part} only)" if part else "the run is stale: it does not have this clip"
            problems[clip.id] = f"{why}. {REFRESH}"
        elif entry.error:
            problems[clip.id] = f"the run failed on this clip: {entry.error}. Once that is fixed, run `dvc repro`."
        elif changes := differences(entry.sent, sent_with(clip)):
            problems[clip.id] = f"the run is stale: {'; '.join(changes)}. {REFRESH}"
        elif (audio := audio_digest(corpus, clip, cache)) is None:
            if not vouched:
                other = ", and the run was made with another corpus.dvc" if run.elsewhere else ""
                problems[clip.id] = f"audio {quoted(clip.audio)} is not in corpus/{other}. Run `dvc pull`."
        elif audio != entry.audio:
            problems[clip.id] = f"the run is stale: audio {quoted(clip.audio)} has changed. {REFRESH}"
    return problems
